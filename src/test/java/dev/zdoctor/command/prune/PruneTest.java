package dev.zdoctor.command.prune;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.zdoctor.io.Disk;
import dev.zdoctor.io.Storage;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Shards;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PruneTest {
  @TempDir static Path saves;
  @TempDir Path folder;
  private Path run;
  private Path older;
  private Path newest;

  @BeforeAll
  static void unpack() {
    Samples.copyInto("verdicts", saves);
  }

  @BeforeEach
  void copyARun() {
    run = Samples.copy("z3-trainer-run", folder.resolve("run"));
    older = run.resolve("checkpoint-2");
    newest = run.resolve("checkpoint-4");
  }

  private Zdoctor prune(Object... options) {
    return Zdoctor.json(Stream.concat(Stream.of("prune", run), Stream.of(options)).toArray());
  }

  private static List<String> actions(Zdoctor result) {
    return result.report().path("checkpoints").findValuesAsText("action");
  }

  private void assertChangesNothing(int exit, List<String> actions, Object... options) {
    Map<String, String> before = Samples.contents(run);
    Zdoctor result = prune(options);
    assertThat(actions(result)).as(result.out()).isEqualTo(actions);
    assertThat(result.exit()).isEqualTo(exit);
    assertThat(Samples.contents(run)).isEqualTo(before);
  }

  @Test
  void thePlanChangesNothingAndSaysWhatIsGainedAndLost() {
    assertChangesNothing(0, List.of("delete", "keep"));
    JsonNode plan = prune().report();
    assertThat(plan.at("/checkpoints/0/loses_precision").asBoolean()).isTrue();
    long before = Disk.size(run);
    assertThat(prune("--yes").succeeds().report().path("gain")).isEqualTo(plan.path("gain"));
    assertThat(before - Disk.size(run))
        .isBetween(plan.path("gain").asLong() - 4000, plan.path("gain").asLong());
  }

  @Test
  void onlyDeepSpeedsFilesGo() throws IOException {
    Files.writeString(older.resolve("global_step2/notes.txt"), "mine");
    Set<String> names = new HashSet<>(Samples.contents(run).keySet());
    prune("--yes", "--keep", 0, "--dtype", "fp32").succeeds();
    names.removeAll(Samples.contents(run).keySet());
    assertThat(names)
        .hasSize(11)
        .allMatch(name -> name.matches(".*(_states\\.pt|latest|global_step4)"));
    assertThat(Safetensors.read(newest))
        .isEqualTo(Safetensors.read(Samples.expected("z3-trainer-run")));
    assertChangesNothing(0, List.of("none", "none"), "--yes");
  }

  @Test
  void aNewestThatCannotResumeIsKeptWithTheOneThatCan() throws IOException {
    Storage moment = Shards.state(newest).moments().get(0).storage();
    Samples.flip(moment.file(), moment.offset());
    assertChangesNothing(0, List.of("keep", "keep"), "--yes");
  }

  @Test
  void aDamagedCheckpointIsLeftAlone() throws IOException {
    Storage moment = Shards.state(older).moments().get(0).storage();
    Samples.flip(moment.file(), moment.offset());
    assertChangesNothing(1, List.of("leave", "keep"), "--yes");
  }

  @Test
  void anExportWithOtherValuesIsNoCopy() {
    Zdoctor.json("repair", older, "--from", newest).succeeds();
    assertChangesNothing(1, List.of("leave", "keep"), "--yes");
  }

  @Test
  void aNarrowerExportThanWasAskedForIsNoCopy() {
    Zdoctor.json("repair", older, "--dtype", "bf16").succeeds();
    assertChangesNothing(0, List.of("leave", "keep"), "--yes", "--dtype", "fp32");
    assertThat(actions(prune("--yes").succeeds())).containsExactly("delete", "keep");
  }

  @Test
  void aSaveThatIsUnderWayIsLeftAlone() throws IOException {
    Files.delete(newest.resolve("trainer_state.json"));
    assertThat(actions(prune("--yes", "--keep", 0).succeeds())).containsExactly("delete", "leave");
    assertThat(newest.resolve("latest")).exists();
  }

  @Test
  void shardsThatAKeptCheckpointLinksToStay() throws IOException {
    Samples.delete(newest.resolve("global_step4"));
    Files.createSymbolicLink(newest.resolve("global_step4"), older.resolve("global_step2"));
    assertThat(actions(prune("--yes").succeeds())).containsExactly("leave", "keep");
    Zdoctor.json("check", run, "--for", "resume").succeeds();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "only-copy-of-client-state",
        "only-copy-of-batchnorm-statistics",
        "unknown-family-export-lacks-trained",
        "container-repair-of-critic",
        "container-adapter-beside-model",
        "lora-tied-rows-under-the-head"
      })
  void weightsThatTheExportLacksStay(String name) {
    run = Samples.copy(saves.resolve(name).resolve("ckpt"), folder.resolve("one"));
    Map<String, String> before = Samples.contents(run);
    Zdoctor result = prune("--yes", "--keep", 0);
    assertThat(actions(result)).containsExactly("leave");
    assertThat(result.findings()).isNotEmpty();
    assertThat(Samples.contents(run)).isEqualTo(before);
  }

  @Test
  void anAdapterIsACopyOfShardsWithoutTheirBase() {
    run =
        Samples.copy(saves.resolve("lora-grown-only-in-adapter-file/ckpt"), folder.resolve("one"));
    assertThat(actions(prune("--yes", "--keep", 0).succeeds())).containsExactly("delete");
    Zdoctor.json("check", run).succeeds();
  }

  @Test
  void theBestStaysWhileTheRunWillLoadIt() {
    run = Samples.copy(saves.resolve("run-that-loads-its-best/ckpt"), folder.resolve("best"));
    assertChangesNothing(0, List.of("keep", "keep", "none"), "--yes");
    assertThat(actions(prune("--keep", 0))).containsExactly("delete", "delete", "none");
  }

  @Test
  void aSaveInTheRunFolderDoesNotStandForTheTrainers() {
    Stream.of("global_step4", "latest", "config.json")
        .forEach(name -> Samples.copy(newest.resolve(name), run.resolve(name)));
    assertThat(actions(prune("--yes").succeeds())).containsExactly("delete", "keep", "keep");
    Zdoctor.json("check", run, "--for", "resume").succeeds();
  }
}
