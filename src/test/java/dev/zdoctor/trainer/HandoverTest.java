package dev.zdoctor.trainer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.checkpoint.TrainerFiles;
import dev.zdoctor.format.TorchFile;
import dev.zdoctor.format.TorchImage;
import dev.zdoctor.io.Disk;
import dev.zdoctor.pickle.Nodes;
import dev.zdoctor.pickle.Value;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each {@code want} is what accelerate itself saved at the same step of the same run, on the other
 * ranks.
 */
class HandoverTest {
  @TempDir Path folder;

  private Path out() {
    return folder.resolve("out");
  }

  private Zdoctor reshard(Path checkpoint, int ranks, Object... more) {
    return Zdoctor.json(
        Stream.concat(Stream.of("reshard", checkpoint, out(), "--ranks", ranks), Stream.of(more))
            .toArray());
  }

  private Path copy(String sample) {
    return Samples.copy(sample, folder.resolve("ckpt"));
  }

  /**
   * Every counter by its path. The rates are those of the last step, and the seeds are drawn anew.
   */
  private static Map<String, Object> counters(Path file) {
    Map<String, Object> counters = new TreeMap<>();
    collect("", TorchFile.read(file).root(), counters);
    counters.keySet().removeIf(key -> key.matches(".*(_step_count|_base_seed)"));
    return counters;
  }

  private static void collect(String path, Value value, Map<String, Object> counters) {
    value.integer().ifPresent(number -> counters.put(path, number));
    value.entries().forEach((key, inner) -> collect(path + "/" + key, inner, counters));
    IntStream.range(0, value.items().size())
        .forEach(index -> collect(path + "/" + index, value.get(index), counters));
  }

  private void assertCountsAsAccelerate(String sample) {
    for (Path want : Disk.list(Samples.path("accelerate/" + sample + "/want"))) {
      assertThat(counters(out().resolve(want.getFileName())))
          .isNotEmpty()
          .isEqualTo(counters(want));
    }
    assertThat(TorchFile.read(out().resolve("random_states_0.pkl")).root().get("step").asLong())
        .isZero();
  }

  @ParameterizedTest
  @CsvSource({"workers, 3", "sequential, 1", "once-a-step, 3", "registered, 3"})
  void theCountersAreThoseOfARunOnTheNewRanks(String sample, int ranks) {
    // These were saved on two ranks that accumulate two batches, so the count fits either.
    Object[] options =
        sample.equals("once-a-step") ? new Object[0] : new Object[] {"--scheduler-steps", "ranks"};
    reshard(Samples.path("accelerate/" + sample + "/ckpt"), ranks, options).succeeds();
    assertCountsAsAccelerate(sample);
    Zdoctor.json("check", out(), "--for", "resume", "--ranks", ranks, "--strict").succeeds();
  }

  @Test
  void aSecondReshardKnowsHowTheFirstSplitTheBatch() throws IOException {
    reshard(Samples.path("accelerate/workers/ckpt"), 6, "--scheduler-steps", "ranks").succeeds();
    reshard(Files.move(out(), folder.resolve("six")), 3).succeeds();
    // Three steps of four batches, each of one row on three ranks.
    assertThat(counters(out().resolve("dl_state_dict.bin")))
        .containsEntry("/_snapshot/_snapshot_step", 12L);
    assertThat(counters(out().resolve("scheduler.bin"))).containsEntry("/last_epoch", 9L);
  }

  @Test
  void aRegisteredSchedulerMovesToo() {
    reshard(Samples.path("accelerate/registered/ckpt"), 3, "--scheduler-steps", "ranks").succeeds();
    assertThat(counters(out().resolve("custom_checkpoint_0.pkl")))
        .isEqualTo(counters(out().resolve("scheduler.bin")));
  }

  @Test
  void oneRankDoesNotShowHowTheSchedulerAdvances() {
    Path checkpoint = Samples.path("accelerate/one-rank/ckpt");
    assertThat(reshard(checkpoint, 3).ends(2, "unsupported-layout").out())
        .contains("--scheduler-steps");
    assertThat(Zdoctor.json("check", checkpoint, "--for", "resume", "--ranks", 3).out())
        .contains("--scheduler-steps");
    reshard(checkpoint, 3, "--scheduler-steps", "ranks").succeeds();
    assertCountsAsAccelerate("one-rank");
  }

  @Test
  void whatHasNoCounterpartIsRefused() throws IOException {
    assertThat(
            reshard(Samples.path("accelerate/exponential/ckpt"), 3, "--scheduler-steps", "ranks")
                .ends(2, "unsupported-layout")
                .out())
        .contains("gamma");
    assertThat(
            reshard(Samples.path("accelerate/workers/ckpt"), 5).ends(2, "unsupported-layout").out())
        .contains("global batch of 12");
    assertThat(
            reshard(Samples.path("verdicts/ema-on-last-rank/ckpt"), 1)
                .ends(2, "unsupported-layout")
                .out())
        .contains("differ between ranks");
    Path checkpoint = copy("accelerate/workers/ckpt");
    Samples.copy("contents/none/pickle", checkpoint.resolve("data/position-0.pkl"));
    Samples.copy("contents/none/pickle", checkpoint.resolve("data/position-1.pkl"));
    assertThat(reshard(checkpoint, 3).ends(2, "unsupported-layout").out())
        .contains("position-1.pkl");
    Samples.delete(checkpoint.resolve("data"));
    Path loader = checkpoint.resolve("dl_state_dict.bin");
    Files.write(
        loader, TorchImage.changed(TorchFile.read(loader), Map.of("dataset_state", "shard 3")));
    assertThat(reshard(checkpoint, 3).ends(2, "unsupported-layout").out())
        .contains("place in the data");
    assertThat(out()).doesNotExist();
    assertThat(
            reshard(checkpoint, 3, "--accept-other-rows", "--scheduler-steps", "ranks")
                .succeeds()
                .warnings())
        .containsExactly("bad-config");
  }

  @Test
  void theTrainerIsToldTheBatchOfTheNewJob() throws IOException {
    Path sample = Samples.path("verdicts/resume-batch-in-trainer-state");
    reshard(sample.resolve("ckpt"), 4).succeeds();
    assertThat(new TrainerFiles(out()).batchOnEachDevice()).hasValue(2);
    reshard(sample.resolve("ckpt"), 2, "--force", "--launch-config", sample.resolve("halved.json"))
        .succeeds();
    assertThat(new TrainerFiles(out()).batchOnEachDevice()).hasValue(2);
    Zdoctor.json(
            "check",
            out(),
            "--for",
            "resume",
            "--ranks",
            2,
            "--strict",
            "--launch-config",
            sample.resolve("halved.json"))
        .succeeds();
    reshard(sample.resolve("ckpt"), 4, "--force", "--launch-config", sample.resolve("same.json"))
        .ends(2, "unsupported-layout");
  }

  @ParameterizedTest
  @ValueSource(strings = {"random_states_0.pkl", "custom_checkpoint_0.pkl", "dl_state_dict.bin"})
  void aSaveThatLacksWhatTheOneBeforeHasWasCutShort(String name) throws IOException {
    Samples.copy("accelerate/registered/ckpt", folder.resolve("checkpoints/checkpoint_0"));
    Files.delete(
        Samples.copy("accelerate/registered/ckpt", folder.resolve("checkpoints/checkpoint_1"))
            .resolve(name));
    assertThat(
            Zdoctor.json("check", folder, "--for", "resume")
                .ends(1, "not-resumable")
                .report()
                .path("resume_from")
                .asText())
        .endsWith("checkpoint_0");
  }

  @Test
  void statesInADictOfTheScriptsOwnMoveToo() throws IOException {
    Path checkpoint = copy("accelerate/workers/ckpt");
    TorchFile scheduler = TorchFile.read(checkpoint.resolve("scheduler.bin"));
    TorchFile loader = TorchFile.read(checkpoint.resolve("dl_state_dict.bin"));
    TorchFile own = TorchFile.read(Samples.path("contents/none/random-states"));
    Path state = Files.createDirectory(checkpoint.resolve("extra")).resolve("state");
    Files.write(
        state,
        TorchImage.changed(own, Map.of("scheduler", scheduler.root(), "loader", loader.root())));
    reshard(checkpoint, 1, "--scheduler-steps", "ranks").succeeds();
    assertThat(counters(out().resolve("extra/state")))
        .containsEntry("/scheduler/last_epoch", 3L)
        .containsEntry("/loader/_snapshot/_snapshot_step", 12L);
    Files.write(
        state,
        TorchImage.changed(own, Map.of("schedulers", Nodes.list(List.of(scheduler.root())))));
    assertThat(
            reshard(checkpoint, 1, "--force", "--scheduler-steps", "ranks")
                .ends(2, "unsupported-layout")
                .out())
        .contains("inside a list");
  }

  @Test
  void aSchedulerMayAdvanceWithEachBatchWhereThatFitsToo() {
    Path checkpoint = Samples.path("accelerate/workers/ckpt");
    reshard(checkpoint, 1).ends(2, "unsupported-layout");
    reshard(checkpoint, 1, "--scheduler-steps", "batches").succeeds();
    assertThat(counters(out().resolve("scheduler.bin"))).containsEntry("/last_epoch", 12L);
  }

  @Test
  void underDropLastTheAccumulationStays() throws IOException {
    Path checkpoint = Samples.path("trainer-drop-last");
    assertThat(reshard(checkpoint, 1).succeeds().report().path("batch").toString())
        .isEqualTo("{\"global\":4,\"micro\":4,\"accumulation\":1}");
    Path config =
        Files.writeString(
            folder.resolve("ds.json"),
            "{\"gradient_accumulation_steps\": 2, \"zero_optimization\": {\"stage\": 2}}");
    assertThat(
            reshard(checkpoint, 1, "--force", "--launch-config", config)
                .ends(2, "unsupported-layout")
                .out())
        .contains("dataloader_drop_last");
  }

  @ParameterizedTest
  @CsvSource({
    "z3-trainer-run/checkpoint-4, trainer_state.json",
    "accelerate/once-a-step/ckpt, scheduler.bin",
    "accelerate/once-a-step/ckpt, dl_state_dict.bin"
  })
  void countersThatCannotBeReadAreNotCopied(String sample, String name) throws IOException {
    Path checkpoint = copy(sample);
    Samples.cut(checkpoint.resolve(name), 100);
    assertThat(reshard(checkpoint, 1).ends(1, "corrupt-file").out()).contains(name);
    assertThat(out()).doesNotExist();
  }

  @Test
  void onlyTheSavesOwnRanksMustStandBetweenTwoSteps() throws IOException {
    Path checkpoint = copy("accelerate/once-a-step/ckpt");
    byte[] midStep =
        TorchImage.changed(
            TorchFile.read(checkpoint.resolve("random_states_0.pkl")), Map.of("step", 3));
    Files.write(checkpoint.resolve("random_states_2.pkl"), midStep);
    reshard(checkpoint, 3).succeeds();
    Files.write(checkpoint.resolve("random_states_1.pkl"), midStep);
    assertThat(reshard(checkpoint, 3, "--force").ends(2, "unsupported-layout").out())
        .contains("middle of a step");
  }
}
