package dev.zdoctor.write;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SideWeightsTest {
  @TempDir Path folder;
  private Path adapter;
  private Path base;
  private Path side;

  @BeforeEach
  void copyASample() {
    Path sample = Samples.copy("verdicts/merge-with-vit-file", folder.resolve("sample"));
    adapter = sample.resolve("ckpt");
    base = sample.resolve("base");
    side = adapter.resolve("vit.safetensors");
  }

  private Zdoctor merge(Path out) {
    return Zdoctor.json("consolidate", adapter, out, "--merge-lora", "--base", base);
  }

  private void assertStops(String reason) {
    assertThat(merge(folder.resolve("out")).ends(2, "unsupported-layout").out()).contains(reason);
    assertThat(folder.resolve("out")).doesNotExist();
  }

  @Test
  void namesThatTheBaseLacksStopTheMerge() throws IOException {
    Map<String, Safetensors.Entry> renamed = new TreeMap<>();
    Safetensors.read(side)
        .forEach((name, entry) -> renamed.put(name.replaceFirst(".*visual\\.", ""), entry));
    Safetensors.write(side, renamed);
    assertStops("no place for");
  }

  @Test
  void tensorsThatCannotBeReadStopTheMerge() {
    Samples.copy("contents/tensors/npz", adapter.resolve("projector/weights"));
    assertStops("projector");
  }

  @Test
  void anEarlierMergeIsNeverMergedAgain() throws IOException {
    merge(adapter.resolve("first")).succeeds();
    merge(adapter.resolve("second")).succeeds();
    assertThat(Safetensors.read(adapter.resolve("second")))
        .isEqualTo(Safetensors.read(adapter.resolve("first")));
    Files.move(adapter.resolve("first/model.safetensors"), adapter.resolve("merged.safetensors"));
    assertStops("adapted layers");
  }

  @Test
  void twoVersionsOfAWeightStopTheMerge() throws IOException {
    Map<String, Safetensors.Entry> other = new TreeMap<>(Safetensors.read(side));
    other.replaceAll((name, entry) -> entry.zeroed());
    Safetensors.write(adapter.resolve("vit_ema.safetensors"), other);
    merge(folder.resolve("out")).ends(1, "mixed-save");
  }

  @Test
  void checkSaysThatPeftDoesNotLoadThem() {
    assertThat(
            Zdoctor.json("check", adapter, "--for", "inference")
                .succeeds()
                .finding("state-not-copied")
                .toString())
        .contains("vit.safetensors");
  }

  @Test
  void aSubfolderWithATrainersStateIsStillLookedAt() throws IOException {
    Files.move(side, Files.createDirectory(adapter.resolve("vision")).resolve("model.safetensors"));
    Samples.copy(
        "z3-trainer-run/checkpoint-2/scheduler.pt", adapter.resolve("vision/scheduler.pt"));
    assertStops("vision");
  }

  @Test
  void tablesAndPackedLogsAreNoWeights() throws IOException {
    Files.writeString(adapter.resolve("completions.parquet"), "PAR1\0\0");
    try (OutputStream log =
        new GZIPOutputStream(Files.newOutputStream(adapter.resolve("train.log.gz")))) {
      log.write("loss 0.5".getBytes(UTF_8));
    }
    assertThat(merge(folder.resolve("out")).succeeds().report().path("left_out")).hasSize(2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"model.safetensors", "model.vit.safetensors"})
  void aLoadersNameOnAPartOfTheModelChangesNothing(String name) throws IOException {
    merge(folder.resolve("want")).succeeds();
    Files.move(side, adapter.resolve(name));
    merge(folder.resolve("out")).succeeds();
    assertThat(Safetensors.read(folder.resolve("out")))
        .isEqualTo(Safetensors.read(folder.resolve("want")));
  }

  @Test
  void factorsInSuchAFileMustBeTheAdapters() throws IOException {
    Map<String, Safetensors.Entry> factors =
        new TreeMap<>(Safetensors.read(adapter.resolve("adapter_model.safetensors")));
    Safetensors.write(adapter.resolve("copy.safetensors"), factors);
    Samples.copy("contents/tensors/nested", adapter.resolve("optimizer_0/__0_0.distcp"));
    Samples.copy("z3-lora", adapter.resolve("last-checkpoint"));
    merge(folder.resolve("first")).succeeds();
    factors.replaceAll((name, entry) -> entry.zeroed());
    factors.putAll(Safetensors.read(side));
    Safetensors.write(side, factors);
    assertStops("other factors");
  }
}
