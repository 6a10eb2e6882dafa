package dev.zdoctor.command;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.io.Disk;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Which folders are a run's saves, which of them is the newest, and where nothing may be written.
 */
class SavesOfARunTest {
  @TempDir Path folder;

  private Path run(String name, String older, String newer) {
    Path run = folder.resolve(name);
    Samples.copy("z3-trainer-run/checkpoint-2", run.resolve(older));
    Samples.copy("z3-trainer-run/checkpoint-4", run.resolve(newer));
    return run;
  }

  @ParameterizedTest
  @CsvSource({
    "step_2, step_4",
    "epoch_9, epoch_10",
    "tmp-checkpoint-2, tmp-checkpoint-4",
    "e1-s900, e2-s100",
    "step_2, iter_4",
    "checkpoints/checkpoint_0, checkpoints/checkpoint_1"
  })
  void savesAreKnownByWhatTheyHold(String older, String newer) {
    Path run = run("run", older, newer);
    assertThat(Zdoctor.json("check", run).succeeds().reports()).hasSize(2);
    assertThat(
            Zdoctor.json("check", run, "--for", "resume")
                .succeeds()
                .report()
                .path("resume_from")
                .asText())
        .isEqualTo(run.resolve(newer).toString());
    Zdoctor.json("prune", run, "--yes").succeeds();
    assertThat(Checkpoint.hasShards(run.resolve(older))).isFalse();
    assertThat(Checkpoint.hasShards(run.resolve(newer))).isTrue();
    Zdoctor.json("check", run).succeeds();
  }

  @Test
  void numbersThatDoNotFollowTheStepsMakeNoRun() {
    Path experiments = run("experiments", "seed_2", "seed_1");
    assertThat(Zdoctor.json("check", experiments).succeeds().reports()).hasSize(2);
    Zdoctor.json("consolidate", experiments).ends(2, "not-a-checkpoint");
    Zdoctor.json("prune", experiments, "--yes").ends(2, "not-a-checkpoint");
  }

  @Test
  void nothingIsWrittenWhereATrainerWouldCountIt() {
    Path saves = run("project/checkpoints", "checkpoint_0", "checkpoint_1");
    Zdoctor.json("consolidate", saves).succeeds();
    assertThat(folder.resolve("project/consolidated-1/model.safetensors")).exists();
    assertThat(Zdoctor.json("check", saves, "--for", "resume", "--ranks", 4).out())
        .contains(folder.resolve("project/resharded-1-on-4").toString());
    Zdoctor.json("consolidate", saves, saves.resolve("final/model")).ends(2, "output-exists");
    Zdoctor.json("reshard", saves, saves.resolve("other"), "--ranks", 4).ends(2, "output-exists");
    assertThat(Disk.list(saves)).hasSize(2);

    Path run = run("run", "checkpoint-2", "checkpoint-4");
    Zdoctor.json("consolidate", run, run.resolve("checkpoint-final")).ends(2, "output-exists");
    Zdoctor.json("reshard", run, run.resolve("checkpoint-4-on-1"), "--ranks", 1)
        .ends(2, "output-exists");
    for (String name : List.of("checkpoint-2", "checkpoint-4")) {
      Zdoctor.json("reshard", run.resolve(name), folder.resolve("next").resolve(name), "--ranks", 1)
          .succeeds();
      Zdoctor.json("consolidate", run.resolve(name), folder.resolve("models").resolve(name))
          .succeeds();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"check", "inspect", "consolidate", "prune", "repair"})
  void aRollbackIsWarnedOfAndACopyIsNot(String command) throws IOException {
    Path copied = run("copied", "checkpoint-2", "checkpoint-4");
    Samples.age(copied.resolve("checkpoint-4"), Duration.ofSeconds(50));
    Samples.age(copied.resolve("checkpoint-2"), Duration.ZERO);
    assertThat(Zdoctor.json(command, copied).succeeds().warnings()).isEmpty();
    Samples.age(copied.resolve("checkpoint-4"), Duration.ofMinutes(10));
    Samples.delete(Files.createDirectories(copied.resolve("consolidated-4")));
    assertThat(Zdoctor.json(command, copied).succeeds().warnings()).containsExactly("later-save");
  }

  @Test
  void aSaveThatWasNeverRenamedIsWarnedOf() {
    Path run = run("run", "checkpoint-2", "tmp-checkpoint-4");
    assertThat(
            Zdoctor.json("consolidate", run).succeeds().finding("later-save").path("fix").asText())
        .endsWith("tmp-checkpoint-4");
  }

  @Test
  void theFinalModelIsHeldAgainstTheLastStep() {
    Path run = run("run", "checkpoint-2", "checkpoint-4");
    Zdoctor.json("repair", run, "--from", run.resolve("checkpoint-4")).succeeds();
    Zdoctor.json("check", run, "--deep", "--strict").succeeds();
    Zdoctor.json("repair", run, "--from", run.resolve("checkpoint-2"), "--force").succeeds();
    Zdoctor.json("check", run, "--deep", "--strict").ends(1, "values-differ");
  }
}
