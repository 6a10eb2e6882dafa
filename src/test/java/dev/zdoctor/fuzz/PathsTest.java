package dev.zdoctor.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Names in a checkpoint never lead out of it, links may, and only regular files are opened. */
class PathsTest {
  @TempDir static Path saves;
  @TempDir Path folder;

  @BeforeAll
  static void copyTheSamples() {
    Samples.copyInto("layouts", saves);
  }

  /** ROOT stands for the test's folder, in which "other" exists. */
  static List<String> escapes() {
    return List.of("../other", "x/../../other", "ROOT/other");
  }

  private String rooted(String name) {
    return name.replace("ROOT", folder.toString());
  }

  private Path copy(String sample) {
    Path save = saves.resolve(sample + "/ckpt");
    return Samples.copy(Files.exists(save) ? save : Samples.path(sample), folder.resolve("ckpt"));
  }

  private void assertNothingIsWritten(Path checkpoint, int exit, String code) {
    Map<String, String> before = Samples.contents(folder);
    Zdoctor.json("consolidate", checkpoint, folder.resolve("out")).ends(exit, code);
    assertThat(Outcomes.coded("repair", checkpoint).errors()).isNotEmpty();
    assertThat(Samples.contents(folder)).isEqualTo(before);
  }

  @ParameterizedTest
  @MethodSource("escapes")
  void aNameInAnIndex(String name) throws IOException {
    Samples.copy("z3-lora-base", folder.resolve("other"));
    Path model = Files.createDirectory(folder.resolve("model"));
    Crafted.index(model, Stream.of(rooted(name) + "/model.safetensors"));
    assertNothingIsWritten(model, 1, "corrupt-file");
  }

  @ParameterizedTest
  @MethodSource("escapes")
  void aNameInLatest(String name) throws IOException {
    Samples.copy("z3-llama/global_step2", folder.resolve("other"));
    Path checkpoint = copy("z3-llama");
    Files.writeString(checkpoint.resolve("latest"), rooted(name));
    assertNothingIsWritten(checkpoint, 1, "missing-tag");
  }

  @Test
  void anAdaptersName() throws IOException {
    Path checkpoint = copy("z3-lora");
    // A dot ends the name, so only an absolute path could lead out.
    Crafted.rename(checkpoint, name -> name.replace(".default.", rooted(".ROOT/other.")));
    assertNothingIsWritten(checkpoint, 2, "unsupported-layout");
  }

  @Test
  void aSwapFilesName() throws IOException {
    Path checkpoint = copy("z3-nvme");
    Crafted.rename(checkpoint, name -> name.equals("0_11") ? "../rank00/0_11" : name);
    assertNothingIsWritten(checkpoint, 1, "mixed-save");
  }

  @ParameterizedTest
  @MethodSource("escapes")
  void aUniversalParametersName(String escape) throws IOException {
    Path checkpoint = copy("z3-universal");
    Crafted.rename(checkpoint, name -> name.equals("scale") ? rooted(escape) : name);
    assertNothingIsWritten(checkpoint, 2, "unsupported-layout");
  }

  @Test
  void theHuggingFaceCacheIsReadThroughItsLinks() throws IOException {
    Path model = Samples.copy("z3-llama", folder.resolve("model"));
    Zdoctor.json("consolidate", model, model, "--max-shard-size=8KB").succeeds();
    Path blobs = Files.createDirectories(folder.resolve("cache/blobs"));
    Path snapshot = folder.resolve("cache/snapshots/0a1b");
    List<Path> files;
    try (Stream<Path> paths = Files.walk(model)) {
      files = paths.filter(Files::isRegularFile).toList();
    }
    for (Path file : files) {
      Path link = snapshot.resolve(model.relativize(file));
      Path blob = Files.move(file, blobs.resolve(String.valueOf(files.indexOf(file))));
      Files.createSymbolicLink(link, Files.createDirectories(link.getParent()).relativize(blob));
    }
    Map<String, String> before = Samples.contents(blobs);
    Zdoctor.json("check", snapshot, "--deep", "--for=inference").succeeds();
    for (Path source : List.of(snapshot, snapshot.resolve("model.safetensors.index.json"))) {
      Path out = folder.resolve("from-" + source.getFileName());
      Zdoctor.json("consolidate", source, out).succeeds();
      assertThat(Safetensors.read(out)).isEqualTo(Safetensors.read(Samples.expected("z3-llama")));
      assertThat(Files.isSymbolicLink(out.resolve("tokenizer_config.json"))).isFalse();
    }
    assertThat(Samples.contents(blobs)).isEqualTo(before);
  }

  @ParameterizedTest
  @CsvSource({
    "mkfifo, z3-llama, global_step2/zero_pp_rank_0_mp_rank_00_model_states.pt",
    "mkdir, z3-llama, global_step2/bf16_zero_pp_rank_1_mp_rank_00_optim_states.pt",
    "mkfifo, z3-lora-base, model.safetensors",
    "mkfifo, z3-nvme, global_step2/offloaded_tensors/rank00/0_11.tensor.swp",
    "mkdir, z3-universal, global_step2_universal/zero/scale/fp32.pt"
  })
  void somethingElseInPlaceOfAFile(String command, String sample, String name) throws Exception {
    Path checkpoint = copy(sample);
    Path file = checkpoint.resolve(name);
    Files.delete(file);
    assertThat(new ProcessBuilder(command, file.toString()).start().waitFor()).isZero();
    Crafted.assertRefused(
        Zdoctor.json("check", checkpoint, "--deep"), 1, "corrupt-file", file, "not a regular file");
  }
}
