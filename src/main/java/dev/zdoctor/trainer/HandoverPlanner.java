package dev.zdoctor.trainer;

import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.checkpoint.TrainerFiles;
import dev.zdoctor.deepspeed.ZeroState;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Words;
import dev.zdoctor.format.FileContents;
import dev.zdoctor.format.TorchFile;
import dev.zdoctor.format.TorchImage;
import dev.zdoctor.inventory.Inventory;
import dev.zdoctor.io.Disk;
import dev.zdoctor.io.JsonStyle;
import dev.zdoctor.io.JsonValue;
import dev.zdoctor.pickle.Value;
import dev.zdoctor.reshard.GlobalBatch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Works out a {@link Handover}, one of the trainer's files after another. */
final class HandoverPlanner {
  private static final int MOST_REWRITTEN_BYTES = 16_000_000;
  private static final String MICRO_STEPS = "step";
  private static final Set<String> SAME_ORDER_ON_ANY_RANKS = Set.of("random", "sequential");

  private final Checkpoint checkpoint;
  private final Inventory inventory;
  private final ZeroState state;
  private final Handover.Job job;
  private final TrainerFiles files;
  private final int oldRanks;
  private final Map<String, Supplier<byte[]>> rewritten = new TreeMap<>();
  private final List<Finding> otherRows = new ArrayList<>();

  HandoverPlanner(Checkpoint checkpoint, Inventory inventory, ZeroState state, Handover.Job job) {
    this.checkpoint = checkpoint;
    this.inventory = inventory;
    this.state = state;
    this.job = job;
    this.files = new TrainerFiles(checkpoint.folder());
    this.oldRanks = state.files().lead().worldSize();
  }

  Handover plan() {
    boolean otherRanks = job.ranks() != oldRanks;
    boolean ofAccelerate = TrainerFiles.isOfAccelerate(checkpoint.main().location());
    Optional<JsonValue> trainers = files.state();
    Optional<GlobalBatch> batch = GlobalBatch.of(state, files.batchOnEachDevice());
    Optional<GlobalBatch.Split> split = batch.flatMap(found -> found.on(job.ranks(), job.launch()));
    Optional<GlobalBatch.Split> before = batch.flatMap(found -> found.asSaved(oldRanks));
    if (otherRanks) {
      RankedFiles.requireNone(inventory, oldRanks);
    }
    boolean moves =
        otherRanks || (batch.isPresent() && job.launch() != null && !split.equals(before));
    List<TorchFile> schedulers = ofAccelerate && otherRanks ? schedulers() : List.of();
    if (job.scheduler() != null && schedulers.isEmpty()) {
      throw new Fault(
          Code.BAD_USAGE,
          checkpoint.path() + " has no scheduler of accelerate's that must move to other ranks.",
          "Leave out --scheduler-steps.");
    }
    if (moves && (ofAccelerate || trainers.isPresent())) {
      if (split.isEmpty()) {
        rowsDiffer(checkpoint.main().location(), withoutSplit(batch));
      }
      trainers.ifPresent(saved -> ofTrainer(saved, split));
      if (ofAccelerate) {
        ofAccelerate(before, split);
      }
    }
    for (TorchFile file : schedulers) {
      SchedulerState schedule = new SchedulerState(file, oldRanks, job.ranks());
      if ((job.scheduler() != null ? job.scheduler() : schedule.steps(state.files().lead()))
          == SchedulerSteps.RANKS) {
        rewrite(file.path(), schedule.stretched());
      }
    }
    return new Handover(batch, split, rewritten, otherRows);
  }

  private String withoutSplit(Optional<GlobalBatch> batch) {
    if (batch.isEmpty()) {
      return "does not record its global batch";
    }
    return "was saved with a global batch of "
        + Words.number(batch.get().rows())
        + ", which "
        + (batch.get().on(job.ranks()).isPresent()
            ? "the launch config changes"
            : Words.count(job.ranks(), "rank") + " cannot share evenly");
  }

  private void ofTrainer(JsonValue saved, Optional<GlobalBatch.Split> split) {
    Path arguments = checkpoint.folder().resolve(TrainerFiles.ARGUMENTS);
    files
        .arguments()
        .flatMap(HandoverPlanner::settingThatDependsOnRanks)
        .ifPresent(
            setting ->
                rowsDiffer(
                    arguments,
                    "sets " + setting + ", under which the rows of a step depend on the ranks"));
    // transformers 4 takes this over whatever the script says.
    OptionalLong micro = split.stream().mapToLong(GlobalBatch.Split::micro).findFirst();
    if (files.batchOnEachDevice().isPresent() && !files.batchOnEachDevice().equals(micro)) {
      Map<Object, @Nullable Object> changed = new LinkedHashMap<>(saved.fields());
      long rows =
          micro.orElseGet(
              () ->
                  job.launch() == null
                      ? 0
                      : (long) GlobalBatch.microOf(job.launch(), job.ranks()).orElse(0));
      if (rows > 0) {
        changed.put(TrainerFiles.BATCH, rows);
        rewrite(checkpoint.folder().resolve(TrainerFiles.STATE), JsonStyle.CONFIG.write(changed));
      }
    }
  }

  private static Optional<String> settingThatDependsOnRanks(Value arguments) {
    if (arguments.get("group_by_length").isTrue()) {
      return Optional.of("group_by_length");
    }
    if (arguments.get("accelerator_config").state().get("split_batches").isTrue()) {
      return Optional.of("split_batches");
    }
    return arguments
        .get("train_sampling_strategy")
        .text()
        .filter(strategy -> !SAME_ORDER_ON_ANY_RANKS.contains(strategy))
        .map(strategy -> "train_sampling_strategy to " + strategy);
  }

  private void ofAccelerate(Optional<GlobalBatch.Split> before, Optional<GlobalBatch.Split> split) {
    for (Path path : Disk.list(checkpoint.folder())) {
      String name = Words.name(path);
      if (name.matches("dl_state_dict(_\\d+)?\\.bin") && split.isPresent()) {
        small(path)
            .filter(unused -> before.isPresent())
            .flatMap(
                file ->
                    new LoaderPosition(
                            file, before.orElseThrow().accumulation(), split.get().accumulation())
                        .moved())
            .ifPresentOrElse(
                bytes -> rewrite(path, bytes),
                () ->
                    rowsDiffer(
                        path, "holds a place in the data that has no counterpart on other ranks"));
      } else if (name.startsWith("random_states") && TrainerFiles.isRandomState(path)) {
        small(path).ifPresent(file -> ofMicroSteps(file, before));
      }
    }
  }

  /**
   * accelerate steps the optimizer whenever the accumulation divides this counter, and zero suits
   * any.
   */
  private void ofMicroSteps(TorchFile file, Optional<GlobalBatch.Split> before) {
    long count = file.root().get(MICRO_STEPS).integer().orElse(0L);
    if (count % before.map(GlobalBatch.Split::accumulation).orElse(1L) != 0
        && otherRows.isEmpty()) {
      rowsDiffer(
          file.path(), "was saved in the middle of a step, between two of its accumulated batches");
    }
    if (count != 0) {
      Path path = file.path();
      rewritten.put(
          Words.name(path), () -> TorchImage.changed(TorchFile.read(path), Map.of(MICRO_STEPS, 0)));
    }
  }

  /** By their contents, since a script may register one, or save it under any name. */
  private List<TorchFile> schedulers() {
    return inventory.besideWeights().entrySet().stream()
        .filter(
            file ->
                file.getValue().kind() == FileContents.Kind.PICKLE
                    && !TrainerFiles.isRandomState(file.getKey()))
        .map(Map.Entry::getKey)
        .filter(path -> Disk.same(Disk.parent(path), checkpoint.folder()))
        .flatMap(path -> small(path).stream())
        .filter(SchedulerState::isIn)
        .toList();
  }

  private static Optional<TorchFile> small(Path path) {
    try {
      return Disk.size(path) > MOST_REWRITTEN_BYTES
          ? Optional.empty()
          : Optional.of(TorchFile.read(path));
    } catch (Fault reportedAsNotResumable) {
      return Optional.empty();
    }
  }

  private void rewrite(Path file, byte[] bytes) {
    rewritten.put(Words.name(file), () -> bytes);
  }

  private void rowsDiffer(Path file, String problem) {
    Fault fault =
        Fault.about(
            Code.UNSUPPORTED_LAYOUT,
            file,
            problem + ", so training would repeat or skip rows",
            "Resume with a job that draws the same batches, or add --accept-other-rows.");
    if (!job.acceptsOtherRows()) {
      throw fault;
    }
    otherRows.add(
        Finding.warning(
                Code.BAD_CONFIG,
                fault.finding().message(),
                "The rows of the present epoch are affected, and the schedule's length in epochs.")
            .inFile(file));
  }
}
