package dev.zdoctor.fuzz;

import static dev.zdoctor.fuzz.Crafted.each;
import static dev.zdoctor.fuzz.Crafted.tuple;
import static dev.zdoctor.fuzz.Crafted.view;
import static dev.zdoctor.fuzz.Opcodes.integer;
import static dev.zdoctor.fuzz.Opcodes.text;
import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.finding.Limits;
import dev.zdoctor.format.WeightsFile;
import dev.zdoctor.support.MemoryReader;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Small files that stand for a great deal of work. Unguarded, most take hours or all memory. */
class AmplificationTest {
  private static final int FLOATS = 1 << 18;

  @TempDir static Path saves;
  @TempDir Path folder;

  @BeforeAll
  static void copyTheSamples() {
    Samples.copyInto("layouts", saves);
  }

  private Path modelFile(String save) {
    return Samples.copy(saves.resolve(save + "/ckpt"), folder.resolve("ckpt"))
        .resolve("global_step2/mp_rank_00_model_states.pt");
  }

  private Path stateDict(String entries) throws IOException {
    return Crafted.torchFile(
        folder.resolve("pytorch_model.bin"), "}(" + entries + "u", new byte[FLOATS * Float.BYTES]);
  }

  private static void assertPastLimit(Path file, String words) {
    Crafted.assertRefused(Zdoctor.json("check", file, "--deep"), 2, "limit-exceeded", file, words);
  }

  @Test
  void oneDictAsAMillionGroups() throws IOException {
    Path file = modelFile("z2");
    String group = "}q\0(" + each(10_000, at -> text("p" + at) + tuple(1)) + "u";
    Crafted.set(file, "param_shapes", "]" + group + "a" + "h\0a".repeat(1_000_000));
    assertPastLimit(file, "repeat");
  }

  @ParameterizedTest
  @ValueSource(strings = {"h\0Ns", "h\0h\0\u00930"})
  void oneLongTextAsEveryKeyOrGlobal(String use) throws IOException {
    String pickle = text("x".repeat(1_000_000)) + "q\0}" + use.repeat(100_000);
    assertPastLimit(Crafted.torchFile(folder.resolve("a.bin"), pickle, new byte[0]), "repeat");
  }

  @Test
  void aViewWithoutStridesOfFourTerabytes() throws IOException {
    assertPastLimit(
        stateDict(text("huge") + view(FLOATS, 0, tuple(1 << 20, 1 << 20), tuple(0, 0))), "in huge");
  }

  @Test
  void anExpandedMaskIsStillRead() throws IOException {
    Path file =
        Crafted.torchFile(
            folder.resolve("a.bin"),
            "}" + text("mask") + view(1, 0, tuple(1, 512, 1, 512), tuple(7, 0, 9, 0)) + "s",
            new byte[] {5, 5, 5, 5});
    assertThat(MemoryReader.of(file).all(WeightsFile.read(file).tensors().get(0)))
        .hasSize(512 * 512 * Float.BYTES)
        .containsOnly(5);
  }

  @ParameterizedTest
  @CsvSource({"1, views that overlap", "0, tied tensors"})
  void thousandsOfTensorsOnOneStorage(int shift, String words) throws IOException {
    assertPastLimit(
        stateDict(
            each(
                5000,
                at ->
                    text("t" + at) + view(FLOATS, (long) at * shift, tuple(FLOATS / 2), tuple(1)))),
        words);
  }

  @Test
  void namesAndViewsWhoseHashesCollide() throws IOException {
    int count = 20_000;
    Path file =
        stateDict(
            each(
                count,
                at ->
                    text(Crafted.colliding(at))
                        + view(FLOATS, 0, tuple(2, 1, 1), tuple(2, at, 31L * (count - at)))));
    assertThat(WeightsFile.read(file).tensors()).hasSize(count).noneMatch(each -> each.isAlias());
  }

  @Test
  void sizesWhoseSumOverflows() throws IOException {
    Path file = modelFile("z2");
    Crafted.set(
        file, "param_shapes", "]}(" + each(1 << 14, at -> text("p" + at) + tuple(1L << 50)) + "ua");
    assertPastLimit(file, "elements");
  }

  @ParameterizedTest
  @CsvSource({"dp_world_size, 65537, 536 ranks", "mp_world_size, 65536, tensor-parallel ranks"})
  void moreRanksThanTheLimit(String key, long count, String words) throws IOException {
    Path file = modelFile("z2-tp");
    Crafted.set(file, key, integer(count));
    assertPastLimit(file, words);
  }

  @Test
  void manyRanksWithFewFilesAreOneFinding() throws IOException {
    Path file = modelFile("z2-tp");
    Crafted.set(file, "mp_world_size", integer(Limits.TENSOR_PARALLEL_RANKS));
    assertThat(
            Zdoctor.json("check", file)
                .ends(1, "missing-rank")
                .finding("missing-rank")
                .path("files"))
        .hasSize(3 * (Limits.TENSOR_PARALLEL_RANKS - 2));
  }

  @Test
  void twoRankCountsThatMultiply() throws IOException {
    Path file = modelFile("z2-tp");
    Crafted.set(file, "mp_world_size", integer(Limits.TENSOR_PARALLEL_RANKS));
    Crafted.set(file, "dp_world_size", integer(Limits.RANKS));
    Crafted.assertRefused(
        Zdoctor.json("check", file, "--weights=module"), 2, "limit-exceeded", file, "65,536 ranks");
  }

  @Test
  void billionsOfExperts() throws IOException {
    Path file = modelFile("z2-moe");
    Crafted.set(file, "num_experts", "(" + integer(65_536).repeat(50_000) + "t");
    assertPastLimit(file, "expert files");
  }

  @ParameterizedTest
  @ValueSource(strings = {"((^{99999}){99999}){99999}x", "(.*)*(.*)*(.*)*\\1\\2\\3!"})
  void aPatternThatNeverFinishes(String pattern) throws IOException {
    Path file = modelFile("z2-tp");
    Crafted.set(
        file,
        "universal_checkpoint_info",
        "}" + text("tp_replicated_parameter_patterns") + text(pattern) + "\u0085s");
    assertPastLimit(file, "may never finish");
  }

  @Test
  void aNegativeCountOfSubParametersThatWrapsToBillions() throws IOException {
    Path file = modelFile("z2-tp");
    String spec =
        "}("
            + text("patterns")
            + text(".*")
            + "\u0085"
            + text("shape")
            + tuple(Integer.MIN_VALUE - 1L, -1)
            + text("partition_dim")
            + integer(0)
            + "u";
    Crafted.set(
        file,
        "universal_checkpoint_info",
        "}" + text("parameter_with_sub_params") + spec + "\u0085s");
    Crafted.assertRefused(
        Zdoctor.json("check", file), 2, "unsupported-layout", file.getParent(), "unrecorded sizes");
  }

  @Test
  void anIndexOfThousandsOfAbsentFilesIsOneFinding() throws IOException {
    Crafted.index(folder, IntStream.range(0, 5000).mapToObj(Crafted::colliding));
    assertThat(
            Zdoctor.json("check", folder)
                .ends(1, "missing-file")
                .finding("missing-file")
                .path("files"))
        .hasSize(5000);
  }

  @Test
  void aShardUnderThousandsOfSpellingsIsReadOnce() throws IOException {
    Crafted.safetensors(
        folder.resolve("a.safetensors"),
        "{'__metadata__':{}"
            + each(
                1000,
                at ->
                    ",'t"
                        + at
                        + "':{'dtype':'U8','shape':[1],'data_offsets':["
                        + at
                        + ","
                        + (at + 1)
                        + "]}")
            + "}",
        1000);
    Crafted.index(
        folder, IntStream.range(0, 1000).mapToObj(at -> "./".repeat(at) + "a.safetensors"));
    assertThat(Zdoctor.json("inspect", folder).succeeds().report().path("parameters").asLong())
        .isEqualTo(1000);
  }
}
