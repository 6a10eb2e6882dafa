package dev.zdoctor.command;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Whatever happens to one file, the result is the exact weights or a finding that names the file.
 */
class DamageLoopTest {
  private static final int FLIPS = 25;

  @TempDir Path folder;

  static Stream<Arguments> files() throws IOException {
    List<Arguments> cases = new ArrayList<>();
    for (String sample : List.of("z3-frozen-tied", "z3-odd-bf16")) {
      try (Stream<Path> files = Files.walk(Samples.path(sample))) {
        files
            .filter(Files::isRegularFile)
            .sorted()
            .forEach(
                file -> cases.add(Arguments.of(sample, Samples.path(sample).relativize(file))));
      }
    }
    return cases.stream();
  }

  @ParameterizedTest
  @MethodSource("files")
  void deleteCutAndFlip(String sample, Path name) throws IOException {
    Path checkpoint = Samples.copy(sample, folder.resolve("ckpt"));
    Path file = checkpoint.resolve(name);
    byte[] sound = Files.readAllBytes(file);
    Files.delete(file);
    assertExactOrNamed(checkpoint, file, sample, "deleted");
    for (int length : new int[] {0, 3, sound.length / 2, sound.length - 2}) {
      Files.write(file, Arrays.copyOf(sound, length));
      assertExactOrNamed(checkpoint, file, sample, "cut to " + length);
    }
    Random random = new Random(name.toString().hashCode());
    for (int flip = 0; flip < FLIPS; flip++) {
      // Every other flip lands in the zip directory, which no checksum covers.
      int position =
          sound.length
              - 1
              - random.nextInt(flip % 2 == 0 ? sound.length : Math.min(sound.length, 700));
      Files.write(file, sound);
      Samples.flip(file, position);
      assertExactOrNamed(checkpoint, file, sample, "flipped at " + position);
    }
  }

  private void assertExactOrNamed(Path checkpoint, Path file, String sample, String damage) {
    Path out = folder.resolve("out");
    Zdoctor run = Zdoctor.json("consolidate", checkpoint, out);
    assertThat(run.exit()).as("%s: %s", damage, run.out()).isLessThan(2);
    if (Files.exists(out)) {
      assertThat(Safetensors.read(out))
          .as(damage)
          .containsAllEntriesOf(Safetensors.read(Samples.expected(sample)));
      Samples.delete(out);
    } else {
      assertThat(run.errors()).as(damage).isNotEmpty();
      assertThat(
              run.findings().stream()
                  .flatMap(finding -> finding.path("files").valueStream())
                  .map(JsonNode::asText))
          .as("%s: %s", damage, run.out())
          .contains(checkpoint.relativize(file).toString());
    }
  }
}
