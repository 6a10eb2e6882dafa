package dev.zdoctor.command.check;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Shards;
import dev.zdoctor.support.Stage3Save;
import dev.zdoctor.support.Zdoctor;
import dev.zdoctor.tensor.Shape;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ResumeTest {
  @TempDir static Path saves;
  @TempDir Path folder;
  private Path run;
  private Path newest;

  @BeforeAll
  static void copyTheSamples() {
    Samples.copyInto("layouts", saves.resolve("layouts"));
    Samples.copyInto("verdicts", saves.resolve("verdicts"));
  }

  @BeforeEach
  void copyARun() {
    run = Samples.copy("z3-trainer-run", folder.resolve("run"));
    newest = run.resolve("checkpoint-4");
  }

  private Zdoctor resume(Path path, Object... more) {
    return Zdoctor.json(
        Stream.concat(Stream.of("check", path, "--for", "resume"), Stream.of(more)).toArray());
  }

  private Path config(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "v0.6.0-z2-trained",
        "v0.6.0-z3-trained",
        "v0.10.3-z1",
        "z0-fp32",
        "z0-fused",
        "z1-bf16-optimizer",
        "z2-moe",
        "z2-offload-elastic",
        "z2-tp",
        "z3-empty",
        "z3-mics",
        "z3-sgd",
        "z3-skipped",
        "z3-step0",
        "z3-tp"
      })
  void aSoundSaveOfAnyLayoutIsResumable(String name) {
    assertThat(
            resume(saves.resolve("layouts").resolve(name).resolve("ckpt"), "--deep")
                .succeeds()
                .report()
                .path("resumable")
                .asBoolean())
        .isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"latest", "trainer_state.json", "scheduler.pt"})
  void aMissingFileNamesTheCheckpointBefore(String name) throws IOException {
    Files.delete(newest.resolve(name));
    JsonNode report = resume(run).ends(1, "not-resumable").report();
    assertThat(report.path("why_not_resumable").get(0).asText()).startsWith(name);
    assertThat(report.path("resume_from").asText()).endsWith("checkpoint-2");
    assertThat(Zdoctor.json("check", newest).succeeds().report().path("resumable").asBoolean(true))
        .isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"latest", "trainer_state.json"})
  void pythonDoesNotSkipAByteOrderMark(String name) throws IOException {
    Files.writeString(newest.resolve(name), "\ufeff" + Files.readString(newest.resolve(name)));
    assertThat(resume(newest).ends(1, "not-resumable").out()).contains("byte-order mark");
  }

  @Test
  void onlyADeepCheckPassesOverTheSaveThatWentNan() throws IOException {
    Samples.copy(
        saves.resolve("verdicts/resume-moment-nan/ckpt/checkpoint-3"), run.resolve("checkpoint-6"));
    Stream.of("trainer_state.json", "scheduler.pt")
        .forEach(
            name -> Samples.copy(newest.resolve(name), run.resolve("checkpoint-6").resolve(name)));
    Samples.replace(
        run.resolve("checkpoint-6/trainer_state.json"), "\"global_step\": 4", "\"global_step\": 6");
    assertThat(resume(run).succeeds().report().path("resume_from").asText())
        .endsWith("checkpoint-6");
    assertThat(resume(run, "--deep").ends(1, "non-finite").report().path("resume_from").asText())
        .endsWith("checkpoint-4");
    assertThat(Zdoctor.text("check", run, "--for", "resume", "--deep").out().replace('\n', ' '))
        .contains("before the run went NaN");
  }

  @ParameterizedTest
  @CsvSource({
    "resume-moment-nan, non-finite",
    "resume-moment-short, corrupt-file",
    "resume-variance-absent, corrupt-file",
    "resume-variance-negative, corrupt-file"
  })
  void damagedStateStopsReshardButNotConsolidate(String name, String code) {
    Path checkpoint = saves.resolve("verdicts").resolve(name).resolve("ckpt");
    Zdoctor.json("reshard", checkpoint, folder.resolve("out"), "--ranks", 3).ends(1, code);
    assertThat(folder.resolve("out")).doesNotExist();
    Zdoctor.json("consolidate", checkpoint, folder.resolve("out")).succeeds();
  }

  @Test
  void oneRanksVarianceOfZeroIsDamage() throws IOException {
    Path checkpoint = folder.resolve("zeroed");
    Random random = new Random(1);
    new Stage3Save(
            List.of(Map.of("p", Shape.of(63))),
            2,
            (name, start, end, out) -> {
              ByteBuffer floats =
                  ByteBuffer.allocate((int) (end - start) * Float.BYTES)
                      .order(ByteOrder.LITTLE_ENDIAN);
              while (floats.hasRemaining()) {
                floats.putFloat(
                    (name.startsWith("exp_avg_sq") && start > 0) ? 0 : random.nextFloat());
              }
              out.write(floats.array());
            })
        .andMoments()
        .writeTo(checkpoint);
    assertThat(
            resume(checkpoint, "--deep")
                .ends(1, "corrupt-file")
                .finding("corrupt-file")
                .path("files")
                .toString())
        .contains("pp_rank_1")
        .doesNotContain("pp_rank_0");
    Zdoctor.json("reshard", checkpoint, folder.resolve("out"), "--ranks", 1)
        .ends(1, "corrupt-file");
  }

  @Test
  void theSuggestedCommandCuresOtherRanksAndAnotherStage() throws IOException {
    Path json = config("ds.json", "{\"zero_optimization\": {\"stage\": 2}}");
    Path yaml =
        config(
            "accelerate.yaml",
            "distributed_type: DEEPSPEED\n"
                + "num_processes: 4\n"
                + "deepspeed_config:\n"
                + "  deepspeed_config_file: "
                + json);
    resume(run, "--ranks", 2).succeeds();
    assertThat(resume(run, "--ranks", 3).ends(1, "not-resumable").report().has("resume_from"))
        .isFalse();
    String fix =
        resume(run, "--launch-config", yaml)
            .ends(1, "not-resumable")
            .finding("not-resumable")
            .path("fix")
            .asText();
    Zdoctor.json((Object[]) fix.substring(fix.indexOf("zdoctor ") + "zdoctor ".length()).split(" "))
        .succeeds();
    resume(run.resolve("resharded-4-on-4"), "--launch-config", yaml).succeeds();
  }

  @Test
  void settingsThatWouldLoadWronglyOrNotAtAllFail() throws IOException {
    Path shuffled = saves.resolve("layouts/z2-round-robin/ckpt");
    resume(
            shuffled,
            "--launch-config",
            config(
                "a.json",
                "{\"zero_optimization\": {\"stage\": 1, \"round_robin_gradients\": true}}"))
        .succeeds();
    assertThat(
            resume(
                    shuffled,
                    "--launch-config",
                    config("b.json", "{\"zero_optimization\": {\"stage\": 2}}"))
                .ends(1, "not-resumable")
                .out())
        .contains("wrong order");
    for (String settings :
        List.of(
            "\"fp16\": {\"enabled\": true}",
            "\"checkpoint\": {\"load_universal\": true}",
            "\"train_batch_size\": 7",
            "\"train_batch_size\": 8, \"train_micro_batch_size_per_gpu\": 1,"
                + " \"gradient_accumulation_steps\": 1")) {
      resume(
              newest,
              "--ranks",
              2,
              "--launch-config",
              config("c.json", "{\"zero_optimization\": {\"stage\": 3}, " + settings + "}"))
          .ends(1, "not-resumable");
    }
  }

  @Test
  void anEmptyExportDoesNotMatterToAResume() {
    Zdoctor.json("check", Samples.path("z3-opt-placeholders")).ends(1, "empty-tensor");
    resume(Samples.path("z3-opt-placeholders")).succeeds();
  }

  @Test
  void theBestIsMarkedAndCanBeConsolidated() throws IOException {
    Zdoctor.json("consolidate", run, "--best").ends(2, "bad-usage");
    Samples.replace(
        newest.resolve("trainer_state.json"),
        "\"best_model_checkpoint\": null",
        "\"best_model_checkpoint\": \"elsewhere/checkpoint-2\"");
    assertThat(Zdoctor.json("check", run).reports())
        .extracting(report -> report.path("best") + " " + report.path("newest"))
        .containsExactly("true false", "false true");
    Zdoctor.json("consolidate", run, "--best").succeeds();
    Zdoctor.json("diff", run.resolve("consolidated-2"), run.resolve("checkpoint-2")).succeeds();
  }

  @Test
  void bf16OptimizerIgnoresRoundRobin() throws IOException {
    Path shuffled = saves.resolve("layouts/z2-round-robin/ckpt");
    Path job =
        config(
            "ds.json",
            "{\"zero_optimization\": {\"stage\": 1, \"round_robin_gradients\": true},"
                + " \"data_types\": {\"grad_accum_dtype\": \"fp32\"}}");
    resume(shuffled, "--launch-config", job).ends(1, "not-resumable");
    Zdoctor.json("reshard", shuffled, folder.resolve("out"), "--ranks", 2, "--launch-config", job)
        .succeeds();
    assertThat(Shards.state(folder.resolve("out")).flats())
        .noneMatch(flat -> flat.showsRoundRobin().orElse(false));
    resume(folder.resolve("out"), "--launch-config", job).succeeds();
  }

  @Test
  void anOlderTagIsNamedAsATag() throws IOException {
    Path own = Samples.copy("z3-llama", folder.resolve("own"));
    Files.delete(
        Samples.copy(own.resolve("global_step2"), own.resolve("global_step3"))
            .resolve("bf16_zero_pp_rank_1_mp_rank_00_optim_states.pt"));
    Files.writeString(own.resolve("latest"), "global_step3");
    JsonNode report = resume(own).ends(1, "missing-rank").report();
    assertThat(report.has("resume_from")).isFalse();
    assertThat(report.path("resume_tag").asText()).isEqualTo("global_step2");
    assertThat(
            resume(newest.resolve("global_step4")).succeeds().report().path("resume_from").asText())
        .isEqualTo(newest.toString());
  }

  @Test
  void aStateFromAnotherStepDoesNotCount() throws IOException {
    Files.write(
        newest.resolve("trainer_state.json"),
        Files.readAllBytes(run.resolve("checkpoint-2/trainer_state.json")));
    assertThat(resume(newest).ends(1, "not-resumable").out()).contains("from step 2");
  }

  @Test
  void theBestCheckpointMustFitTheJobToo() {
    Path last = saves.resolve("verdicts/run-that-loads-its-best/ckpt/checkpoint-2");
    assertThat(resume(last, "--ranks", 2).succeeds().warnings()).isEmpty();
    assertThat(
            Zdoctor.json("reshard", last, folder.resolve("out"), "--ranks", 1)
                .succeeds()
                .finding("not-resumable")
                .path("message")
                .asText())
        .contains("checkpoint-1");
  }
}
