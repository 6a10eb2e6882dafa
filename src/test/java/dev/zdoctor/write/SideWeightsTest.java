package dev.zdoctor.write;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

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
}
