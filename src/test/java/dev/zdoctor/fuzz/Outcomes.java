package dev.zdoctor.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.format.WeightsFile;
import dev.zdoctor.support.MemoryReader;
import dev.zdoctor.support.Zdoctor;
import dev.zdoctor.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;

/** What any input may lead to: a result, or a coded finding. */
final class Outcomes {
  private Outcomes() {}

  /** Reads the file and every tensor in it, whole and from the middle on. */
  static void requireReadOrRefused(Path file) throws IOException {
    try {
      MemoryReader reader = MemoryReader.of(file);
      for (Tensor tensor : WeightsFile.read(file).tensors()) {
        if (!tensor.isPlaceholder()) {
          byte[] all = reader.all(tensor);
          int half = (int) tensor.elements() / 2;
          assertThat(reader.range(tensor, half, (int) tensor.elements() - half))
              .isEqualTo(Arrays.copyOfRange(all, half * tensor.dtype().bytes(), all.length));
        }
      }
    } catch (Fault fault) {
      requireNamed(fault, file);
    } catch (RuntimeException | Error e) {
      throw Scratch.failure(file, e);
    }
  }

  static void requireNamed(Fault fault, Path file) {
    assertThat(fault.finding().code())
        .isIn(
            Code.CORRUPT_FILE,
            Code.CHECKSUM_MISMATCH,
            Code.LIMIT_EXCEEDED,
            Code.UNSUPPORTED_LAYOUT);
    assertThat(fault.finding().files()).containsExactly(file);
    assertThat(fault).hasMessageContaining(file.getFileName().toString());
  }

  static Zdoctor coded(Object... arguments) {
    Zdoctor run = Zdoctor.json(arguments);
    assertThat(run.out()).doesNotContain("\"internal-error\"", "of memory");
    assertThat(run.exit() == 0).as(run.out()).isEqualTo(run.errors().isEmpty());
    return run;
  }
}
