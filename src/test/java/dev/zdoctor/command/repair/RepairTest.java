package dev.zdoctor.command.repair;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.io.JsonStyle;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RepairTest {
  private static final String MATRIX = "model.layers.1.mlp.up_proj.weight";

  @TempDir Path folder;
  private Path checkpoint;
  private Path export;
  private Map<String, Safetensors.Entry> sound;

  @BeforeEach
  void copyASoundExportBesideItsShards() {
    checkpoint = Samples.copy("z3-llama-gathered", folder.resolve("ckpt"));
    export = checkpoint.resolve("model.safetensors");
    sound = Safetensors.read(export);
  }

  private void rewrite(BiFunction<String, Safetensors.Entry, Safetensors.Entry> change)
      throws IOException {
    Map<String, Safetensors.Entry> tensors = new TreeMap<>(sound);
    tensors.replaceAll(change);
    Safetensors.write(export, tensors);
  }

  private void empty() throws IOException {
    rewrite((name, entry) -> new Safetensors.Entry("BF16", "[0]", ""));
  }

  private void wrap() throws IOException {
    Safetensors.write(
        export,
        sound.keySet().stream().collect(Collectors.toMap(name -> "module." + name, sound::get)));
  }

  private void deleteShards() throws IOException {
    Samples.delete(checkpoint.resolve("global_step2"));
    Files.delete(checkpoint.resolve("latest"));
  }

  private void assertRepaired(Object... options) {
    Map<String, String> before = Samples.contents(checkpoint);
    Zdoctor.json(
            Stream.concat(Stream.of("repair", checkpoint, "--dry-run"), Stream.of(options))
                .toArray())
        .succeeds();
    assertThat(Samples.contents(checkpoint)).isEqualTo(before);
    Zdoctor.json(Stream.concat(Stream.of("repair", checkpoint), Stream.of(options)).toArray())
        .succeeds();
    Map<String, String> after = Samples.contents(checkpoint);
    assertThat(Safetensors.read(checkpoint)).isEqualTo(sound);
    assertThat(after.values()).containsAll(before.values());
    Zdoctor.json("check", checkpoint, "--deep", "--for", "inference").succeeds();
    Zdoctor.json("repair", checkpoint).succeeds();
    assertThat(Samples.contents(checkpoint)).isEqualTo(after);
  }

  @ParameterizedTest
  @CsvSource({
    "all empty, empty-tensor",
    "one empty, empty-tensor",
    "one element, empty-tensor",
    "no tensors, empty-tensor",
    "flat, shape-mismatch",
    "zeros, all-zero",
    "cut, corrupt-file",
    "missing shard, missing-file",
    "wrapped, wrapped-names"
  })
  void aDamagedExportIsNamedAndRebuilt(String damage, String code) throws IOException {
    switch (damage) {
      case "all empty" -> empty();
      case "one empty" ->
          rewrite(
              (name, entry) ->
                  name.equals(MATRIX) ? new Safetensors.Entry("BF16", "[0]", "") : entry);
      case "one element" -> rewrite((name, entry) -> new Safetensors.Entry("BF16", "[1]", "0000"));
      case "no tensors" -> Safetensors.write(export, Map.of());
      case "flat" ->
          rewrite(
              (name, entry) ->
                  name.equals(MATRIX) ? new Safetensors.Entry("BF16", "[2]", "803f803f") : entry);
      case "zeros" -> rewrite((name, entry) -> entry.zeroed());
      case "cut" -> Samples.cut(export, 5000);
      case "wrapped" -> wrap();
      default -> {
        Files.delete(export);
        Zdoctor.json("repair", checkpoint, "--max-shard-size", "7kB").succeeds();
        Files.delete(checkpoint.resolve("model-00002-of-00002.safetensors"));
      }
    }
    assertThat(
            Zdoctor.json("check", checkpoint, "--deep")
                .ends(1, code)
                .finding(code)
                .path("fix")
                .asText())
        .startsWith("zdoctor repair ");
    assertRepaired();
  }

  @Test
  void wrappedNamesNeedNoShards() throws IOException {
    wrap();
    deleteShards();
    assertRepaired();
  }

  @Test
  void aStubThatHidesGoodShardsIsSetAside() throws IOException {
    Files.delete(export);
    Zdoctor.json("repair", checkpoint, "--max-shard-size", "7kB").succeeds();
    deleteShards();
    Safetensors.write(export, Map.of(MATRIX, sound.get(MATRIX)));
    Zdoctor.json("check", checkpoint).ends(1, "shadowed-weights");
    assertRepaired();
  }

  @Test
  void theSameModelInTwoFormatsIsNormalAndAnotherIsNot() throws IOException {
    Zdoctor.json("consolidate", checkpoint, folder.resolve("pytorch_model.bin")).succeeds();
    Files.move(folder.resolve("pytorch_model.bin"), checkpoint.resolve("pytorch_model.bin"));
    deleteShards();
    assertThat(Zdoctor.json("check", checkpoint, "--deep").succeeds().findings()).isEmpty();
    rewrite(
        (name, entry) -> name.equals(MATRIX) ? sound.get(MATRIX.replace("up_", "gate_")) : entry);
    Zdoctor.json("check", checkpoint, "--deep").ends(1, "shadowed-weights");
  }

  @Test
  void aSoundExportThatDiffersIsReplacedOnlyByForce() throws IOException {
    rewrite(
        (name, entry) -> name.equals(MATRIX) ? sound.get(MATRIX.replace("up_", "gate_")) : entry);
    Map<String, String> before = Samples.contents(checkpoint);
    assertThat(Zdoctor.json("check", checkpoint, "--deep").ends(1, "values-differ").out())
        .contains(MATRIX);
    assertThat(Zdoctor.json("repair", checkpoint).succeeds().warnings())
        .containsExactly("values-differ");
    assertThat(Samples.contents(checkpoint)).isEqualTo(before);
    assertRepaired("--force");
  }

  @Test
  void lostWeightsAreCalledLost() throws IOException {
    empty();
    deleteShards();
    assertThat(Zdoctor.json("check", checkpoint).ends(1, "empty-tensor", "weights-lost").out())
        .contains("stage3_gather_16bit_weights_on_model_save");
    Zdoctor.json("repair", checkpoint, "--dry-run").ends(1, "weights-lost");
  }

  @Test
  void aSaveThatMayBeUnderWayIsNotCalledLost() throws IOException {
    empty();
    Files.delete(checkpoint.resolve("global_step2/bf16_zero_pp_rank_1_mp_rank_00_optim_states.pt"));
    Zdoctor.json("check", checkpoint).ends(1, "empty-tensor", "missing-rank");
    Zdoctor.json("repair", checkpoint).ends(1, "missing-rank");
  }

  @Test
  void aNeighboursWeightsAreOfferedAndTakenOnlyWhenAsked() throws IOException {
    Samples.copy("z3-llama-gathered", checkpoint.resolve("checkpoint-7"));
    empty();
    deleteShards();
    assertThat(
            Zdoctor.json("check", checkpoint)
                .ends(1, "empty-tensor")
                .finding("empty-tensor")
                .path("fix")
                .asText())
        .endsWith("--from " + checkpoint.resolve("checkpoint-7"));
    Zdoctor.json("repair", checkpoint).ends(1, "missing-file");
    assertRepaired("--from", checkpoint.resolve("checkpoint-7"));
  }

  @Test
  void aWrongConfigIsNotCuredByRewritingWeights() throws IOException {
    Samples.replace(checkpoint.resolve("config.json"), "\"vocab_size\": 67", "\"vocab_size\": 66");
    Map<String, String> before = Samples.contents(checkpoint);
    Zdoctor.json("repair", checkpoint).ends(1, "shape-mismatch");
    assertThat(Samples.contents(checkpoint)).isEqualTo(before);
  }

  /** Lays out the folder as a kill leaves it after each number of renames. */
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 4})
  void aRepairKilledBetweenRenamesIsFinishedByTheNext(int renames) throws IOException {
    deleteShards();
    Path staged = Files.createDirectories(checkpoint.resolve(".zdoctor-partial-1"));
    Path backup = Files.createDirectories(checkpoint.resolve("zdoctor-backup/1"));
    Files.copy(export, staged.resolve("model.safetensors"));
    Files.copy(checkpoint.resolve("config.json"), staged.resolve("config.json"));
    wrap();
    byte[] original = Files.readAllBytes(export);
    Files.write(
        staged.resolve(".swap.json"),
        JsonStyle.INDENTED.write(
            Map.of(
                "names",
                List.of("config.json", "model.safetensors"),
                "displaced",
                List.of("model.safetensors", "config.json"),
                "aside",
                "zdoctor-backup/1")));
    List<String> order =
        List.of("model.safetensors", "config.json", "config.json", "model.safetensors");
    for (int step = 0; step < renames; step++) {
      Files.move(
          (step < 2 ? checkpoint : staged).resolve(order.get(step)),
          (step < 2 ? backup : checkpoint).resolve(order.get(step)));
    }
    assertThat(Zdoctor.json("repair", checkpoint).succeeds().report().path("shapes").asText())
        .isEqualTo("exact");
    assertThat(Safetensors.read(checkpoint)).isEqualTo(sound);
    assertThat(backup.resolve("model.safetensors")).hasBinaryContent(original);
    assertThat(staged).doesNotExist();
  }

  @Test
  void aPlanThatCameWithTheFolderCannotReachOutOfIt() throws IOException {
    Path outside = Files.writeString(folder.resolve("outside"), "mine");
    Path staged = Files.createDirectories(checkpoint.resolve(".zdoctor-partial-1"));
    Files.write(
        staged.resolve(".swap.json"),
        JsonStyle.INDENTED.write(
            Map.of(
                "names",
                List.of(),
                "displaced",
                List.of("../outside"),
                "aside",
                "zdoctor-backup/1")));
    Zdoctor.json("repair", checkpoint).ends(2, "io-error");
    assertThat(outside).hasContent("mine");
  }

  @Test
  void aWeightsFileFindsTheShardsBesideIt() throws IOException {
    empty();
    assertThat(
            Zdoctor.json("check", export)
                .ends(1, "empty-tensor")
                .finding("empty-tensor")
                .path("fix")
                .asText())
        .isEqualTo("zdoctor repair " + checkpoint);
  }

  @Test
  void withoutAConfigTheShardsShowWhatAnExportLacks() throws IOException {
    Files.delete(checkpoint.resolve("config.json"));
    Map<String, Safetensors.Entry> fewer = new TreeMap<>(sound);
    fewer.remove(MATRIX);
    Safetensors.write(export, fewer);
    assertThat(Zdoctor.json("check", checkpoint).ends(1, "missing-tensor").out()).contains(MATRIX);
  }

  @Test
  void aNamedConfigIsInstalled() throws IOException {
    Samples.replace(checkpoint.resolve("config.json"), "\"vocab_size\": 67", "\"vocab_size\": 66");
    assertRepaired("--config", Samples.path("z3-llama-gathered/config.json"));
  }

  @Test
  void anEmptiedTagFolderIsNotOfferedAsACure() throws IOException {
    empty();
    deleteShards();
    Files.createDirectory(checkpoint.resolve("global_step2"));
    Zdoctor.json("repair", checkpoint).ends(1, "missing-rank");
  }

  @Test
  void installingAConfigKeepsTheExportsPrecision() throws IOException {
    Zdoctor.json("consolidate", Samples.path("z3-llama"), folder.resolve("model/model.safetensors"))
        .succeeds();
    Zdoctor.json("repair", folder.resolve("model"), "--config", Samples.path("z3-llama"))
        .succeeds();
    assertThat(Safetensors.read(folder.resolve("model")))
        .isEqualTo(Safetensors.read(Samples.expected("z3-llama")));
    Zdoctor.json("diff", folder.resolve("model"), folder.resolve("model")).ends(2, "bad-usage");
  }
}
