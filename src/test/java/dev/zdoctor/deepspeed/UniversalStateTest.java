package dev.zdoctor.deepspeed;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.format.TorchFile;
import dev.zdoctor.io.Disk;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The sample has no moments, so each master stands in for its own. */
class UniversalStateTest {
  @TempDir static Path layouts;
  @TempDir Path folder;
  private Path checkpoint;
  private List<Path> parameters;

  @BeforeAll
  static void copyTheSamples() {
    Samples.copyInto("layouts", layouts);
  }

  @BeforeEach
  void addMoments() {
    checkpoint = Samples.copy(layouts.resolve("z3-universal/ckpt"), folder.resolve("ckpt"));
    parameters =
        Disk.list(checkpoint.resolve("global_step2_universal/zero")).stream()
            .filter(Files::isDirectory)
            .sorted(
                Comparator.comparing(
                    parameter ->
                        TorchFile.read(parameter.resolve("fp32.pt"))
                            .storages()
                            .values()
                            .iterator()
                            .next()
                            .length()))
            .toList();
    for (Path parameter : parameters) {
      Stream.of("exp_avg.pt", "exp_avg_sq.pt")
          .forEach(name -> Samples.copy(parameter.resolve("fp32.pt"), parameter.resolve(name)));
    }
  }

  private Zdoctor check(String... more) {
    return Zdoctor.json(
        Stream.concat(
                Stream.of("check", checkpoint, "--for", "resume", "--ranks", 7), Stream.of(more))
            .toArray());
  }

  @Test
  void anyRanksCanResumeAndTheValuesAreRead() {
    check().succeeds();
    assertThat(check("--deep").ends(1, "corrupt-file").out()).contains("negative values");
  }

  @Test
  void aMomentThatIsAbsentCutOrShortIsFound() throws IOException {
    Path moment = parameters.get(parameters.size() - 1).resolve("exp_avg.pt");
    Samples.cut(moment, 100);
    check().ends(1, "corrupt-file");
    Files.delete(moment);
    check().ends(1, "not-resumable");
    Files.copy(parameters.get(0).resolve("fp32.pt"), moment);
    assertThat(check().ends(1, "corrupt-file").out()).contains("too few values");
  }
}
