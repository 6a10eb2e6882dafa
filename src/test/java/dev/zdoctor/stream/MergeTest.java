package dev.zdoctor.stream;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.format.TorchFile;
import dev.zdoctor.io.Storage;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.TorchSave;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MergeTest {
  private static final int RANK = 64;

  @TempDir Path folder;

  private static TorchSave.Matrix matrix(int rows, int columns) {
    Random random = new Random(rows);
    ByteBuffer values = ByteBuffer.allocate(rows * columns * Float.BYTES).order(LITTLE_ENDIAN);
    while (values.hasRemaining()) {
      values.putFloat(random.nextFloat() - 0.5f);
    }
    return new TorchSave.Matrix(
        new TorchSave.Vector(
            "FloatStorage", (long) rows * columns, out -> out.write(values.array())),
        columns);
  }

  /** Saves a base of two matrices and an adapter on one, and returns the adapter's file. */
  private Path save(int rows, int columns) throws IOException {
    Path base = Files.createDirectory(folder.resolve("base"));
    TorchSave.write(
        base.resolve("pytorch_model.bin"),
        Map.of("layer.weight", matrix(rows, columns), "other.weight", matrix(2, 2)),
        Map.of());
    Path file = Files.createDirectory(folder.resolve("adapter")).resolve("adapter_model.bin");
    TorchSave.write(
        file,
        Map.of(
            "base_model.model.layer.lora_A.weight", matrix(RANK, columns),
            "base_model.model.layer.lora_B.weight", matrix(rows, RANK)),
        Map.of());
    Files.writeString(
        file.resolveSibling("adapter_config.json"),
        """
        {"peft_type": "LORA", "r": 64, "lora_alpha": 32, "target_modules": ["layer"]}\
        """);
    return file;
  }

  private Zdoctor merge(Path out, String... options) {
    return Zdoctor.json(
        Stream.concat(
                Stream.of(
                    "consolidate",
                    folder.resolve("adapter"),
                    out,
                    "--merge-lora",
                    "--base",
                    folder.resolve("base")),
                Stream.of(options))
            .toArray());
  }

  /**
   * The part compares the published model first, with the same buffers that it then writes with.
   */
  @Test
  void aFactorIsVerifiedThoughAnEarlierPassHadReadIt() throws IOException {
    Path file = save(8, 16);
    Path out = folder.resolve("out");
    merge(out, "--max-shard-size=1").succeeds();
    var published = Samples.contents(out);

    Storage down =
        TorchFile.read(file).storages().values().stream()
            .filter(storage -> storage.length() == RANK * 16 * Float.BYTES)
            .findFirst()
            .orElseThrow();
    byte[] bytes = Files.readAllBytes(file);
    bytes[(int) down.offset() + Float.BYTES - 1] ^= 1;
    Files.write(file, bytes);

    merge(out, "--max-shard-size=1", "--threads=1", "--force", "--part=1/2").succeeds();
    merge(out, "--max-shard-size=1", "--threads=1", "--force", "--part=2/2")
        .ends(1, "checksum-mismatch");
    assertThat(Samples.contents(out)).isEqualTo(published);
  }

  /**
   * The last bits of a product depend on how many rows it has, and on whether BLAS splits it, as it
   * would a thread's first.
   */
  @Test
  void theNumberOfThreadsChangesNoByte() throws IOException {
    save(70, 53248);
    merge(folder.resolve("default")).succeeds();
    for (int threads : new int[] {1, 3, 8, 16}) {
      Path out = folder.resolve("with" + threads);
      merge(out, "--threads=" + threads).succeeds();
      assertThat(out.resolve("model.safetensors"))
          .hasSameBinaryContentAs(folder.resolve("default/model.safetensors"));
    }
  }
}
