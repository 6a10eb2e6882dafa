package dev.zdoctor.check.resume;

import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.deepspeed.ZeroState;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import dev.zdoctor.launch.DeepSpeedConfig;
import dev.zdoctor.reshard.Arrangements;
import dev.zdoctor.reshard.GlobalBatch;
import dev.zdoctor.reshard.Resharding;
import dev.zdoctor.tensor.Training;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Holds a sound checkpoint against the job that is to resume from it.
 *
 * @param ranks null if they were not stated
 */
public record JobFit(
    Checkpoint checkpoint,
    Training training,
    @Nullable Integer ranks,
    @Nullable DeepSpeedConfig launch) {
  public List<Finding> findings() {
    List<Finding> findings = new ArrayList<>();
    cutOtherwise()
        .map(this::needsResharding)
        .or(
            () ->
                BestCheckpoint.misfit(
                    checkpoint.folder(),
                    ranks == null ? training.worldSize() : ranks,
                    training.stage()))
        .ifPresent(findings::add);
    if (launch != null) {
      JobPrecision.misfit(training, launch).ifPresent(findings::add);
      universal(launch).ifPresent(findings::add);
      if (ranks != null && training.isOnlyDataParallel()) {
        GlobalBatch.misfit(launch, ranks, batch()).ifPresent(findings::add);
      }
    }
    return findings;
  }

  private Optional<String> cutOtherwise() {
    OptionalInt saved = training.state().ranks();
    if (launch != null
        && !launch.stageIsOpen()
        && !isUniversal()
        && kind(launch.stage()) != kind(training.stage())) {
      return Optional.of(
          "was saved under ZeRO stage "
              + training.stage()
              + ", and the job has stage "
              + launch.stage());
    }
    if (ranks != null && saved.isPresent() && saved.getAsInt() != ranks) {
      return Optional.of(
          "is cut for " + Words.count(saved.getAsInt(), "rank") + ", and the job has " + ranks);
    }
    return launch != null
            && training.isOnlyDataParallel()
            && training.state() instanceof ZeroState state
            && !Arrangements.isAsLaunched(state, training, launch)
        ? Optional.of(
            "was saved with another "
                + (training.stage() == 3
                    ? "sub_group_size"
                    : "round_robin_gradients, so the job would load its weights in the wrong"
                        + " order"))
        : Optional.empty();
  }

  /** Stages 1 and 2 load each other's files. */
  private static int kind(int stage) {
    return stage == 2 ? 1 : stage;
  }

  private boolean isUniversal() {
    return training.layout().startsWith("universal");
  }

  private Optional<Finding> universal(DeepSpeedConfig config) {
    boolean wanted = config.flag("checkpoint.load_universal").orElse(false);
    return wanted == isUniversal()
        ? Optional.empty()
        : Optional.of(
            Finding.error(
                    Code.NOT_RESUMABLE,
                    checkpoint.main().name()
                        + (wanted ? " is not" : " is")
                        + " a universal checkpoint, and the job's checkpoint.load_universal is "
                        + wanted
                        + ".",
                    "Change that setting, or name the other save with --tag.")
                .inFiles(config.files()));
  }

  private Finding needsResharding(String problem) {
    int wanted = ranks == null ? training.worldSize() : ranks;
    String fix;
    try {
      Resharding.plan(checkpoint.main(), wanted, launch);
      Path folder = Files.isDirectory(checkpoint.path()) ? checkpoint.path() : checkpoint.folder();
      // The Trainer's rotation counts and deletes whatever is named like a checkpoint.
      Path out =
          Disk.parent(folder)
              .resolve(
                  Disk.trueName(folder).replaceFirst("^checkpoint-", "resharded-")
                      + "-on-"
                      + wanted);
      List<Object> words = new ArrayList<>(List.of(out, "--ranks", wanted));
      if (launch != null) {
        words.addAll(List.of("--launch-config", launch.named()));
      }
      fix =
          "Resume from a copy that is cut for this job:\n"
              + checkpoint.command("reshard", words.toArray());
    } catch (Fault refusal) {
      fix = refusal.finding().message() + " " + refusal.finding().fix();
    }
    return Fault.about(Code.NOT_RESUMABLE, checkpoint.main().location(), problem, fix).finding();
  }

  private Optional<GlobalBatch> batch() {
    return training.state() instanceof ZeroState state
        ? GlobalBatch.of(state, OptionalLong.empty())
        : Optional.empty();
  }
}
