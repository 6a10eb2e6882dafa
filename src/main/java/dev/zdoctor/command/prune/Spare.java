package dev.zdoctor.command.prune;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.Judge;
import dev.zdoctor.check.ShardRole;
import dev.zdoctor.check.SoundNeighbours;
import dev.zdoctor.check.Subject;
import dev.zdoctor.check.data.CopyProof;
import dev.zdoctor.check.data.DeepCheck;
import dev.zdoctor.check.data.ShardData;
import dev.zdoctor.check.resume.Resumability;
import dev.zdoctor.checkpoint.AdapterFiles;
import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.checkpoint.LoadedFiles;
import dev.zdoctor.checkpoint.Run;
import dev.zdoctor.checkpoint.Selection;
import dev.zdoctor.checkpoint.TrainerFiles;
import dev.zdoctor.command.repair.Repair;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Report;
import dev.zdoctor.finding.Shell;
import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import dev.zdoctor.io.InputFile;
import dev.zdoctor.io.staging.Leftovers;
import dev.zdoctor.lora.PeftModel;
import dev.zdoctor.stream.EngineSession;
import dev.zdoctor.stream.Streamer;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.OutputTensor;
import dev.zdoctor.tensor.Source;
import dev.zdoctor.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Frees one checkpoint of its shards, or under a dry run says what that would take. */
final class Spare {
  private final Prune job;
  private final Path path;
  private final EngineSession session;
  private final Report.Builder report;

  /**
   * What its checks and its export find. Only what keeps the shards in place reaches the report.
   */
  private final Report.Builder own;

  Spare(Prune job, Path path, EngineSession session, Report.Builder report) {
    this.job = job;
    this.path = path;
    this.session = session;
    this.report = report;
    this.own = Report.on(path);
  }

  Outcome prune(boolean isNewest, SharedFiles shared) {
    if (job.yes()) {
      Leftovers.finishSwaps(path);
    }
    Judge judge = judge();
    if (hasError()) {
      return damaged();
    }
    Checkpoint saved = judge.subject().focus().saved();
    Source shards = judge.checkpoint().main();
    Deletion deletion = Deletion.of(saved);
    Optional<String> obstacle =
        obstacle(judge, isNewest)
            .or(
                () ->
                    Optional.of("its shards are links, or another checkpoint links to them")
                        .filter(unused -> shared.include(deletion)));
    if (obstacle.isPresent()) {
      return left(
          obstacle.get(), "Delete the shards yourself once you have all that you need of them.");
    }
    Optional<Source> existing = existingCopy(judge.checkpoint());
    Optional<Repair.Export> fresh =
        existing.isPresent() ? Optional.empty() : job.repair().planExport(judge, own);
    if (existing.isEmpty() && fresh.isEmpty()) {
      return damaged();
    }
    DType kept =
        fresh
            .map(export -> export.model().dtype())
            .or(() -> existing.flatMap(Source::mainDtype))
            .orElse(DType.F32);
    if (job.dtype() != null && !kept.holds(job.dtype())) {
      return left(
          "its export is in " + kept.label() + ", and --dtype asks for " + job.dtype().label(),
          "Leave out --dtype to make do with that export, or move it away so that a new one is"
              + " written.");
    }
    long bytes = deletion.bytes();
    if (job.yes()) {
      Optional<Outcome> failure = proveAndDelete(saved, fresh, deletion);
      if (failure.isPresent()) {
        return failure.get();
      }
    }
    long written =
        fresh.stream()
            .flatMap(export -> export.model().outputs().stream())
            .mapToLong(OutputTensor::bytes)
            .sum();
    boolean rounded =
        shards.tensors().stream()
            .anyMatch(
                tensor ->
                    tensor.role() == Tensor.Role.TRAINED
                        && tensor.dtype().floating()
                        && !kept.holds(tensor.dtype()));
    return new Outcome(
        path,
        Outcome.Action.DELETE,
        Math.max(0, bytes - written),
        rounded,
        (fresh.isPresent() ? "new " : "its ")
            + kept.label()
            + " export"
            + (rounded ? "; gives up fp32" : ""));
  }

  private Judge judge() {
    Judge judge = new Judge(Subject.of(Checkpoint.at(path, Selection.DEFAULT), null, own));
    Checkpoint saved = judge.subject().focus().saved();
    saved.main();
    new Checks(judge, new SoundNeighbours()).run(ShardRole.NEEDED, own);
    own.addAll(Resumability.of(saved, ShardData.UNREAD).ofState());
    // An export has them from the base, or else is refused.
    own.drop(finding -> finding.code() == Code.FROZEN_NOT_SAVED);
    return judge;
  }

  private Optional<String> obstacle(Judge judge, boolean isNewest) {
    Checkpoint checkpoint = judge.checkpoint();
    Source shards = checkpoint.main();
    TrainerFiles files = new TrainerFiles(path);
    boolean lacksLastFile =
        (Run.number(path).isPresent() && files.areTheTrainers())
            ? files.state().isEmpty()
            : checkpoint.pointers().isEmpty();
    if (isNewest && lacksLastFile) {
      return Optional.of("it may still be being saved");
    }
    if (Disk.trueName(path).endsWith(".ckpt")
        || !checkpoint.folder().equals(path)
        || shards.location().equals(path)) {
      return Optional.of("an export beside its shards could not stand in for them");
    }
    if (!shards.findings().isEmpty()) {
      return Optional.of(shards.findings().get(0).message().replaceFirst("\\.$", ""));
    }
    return new CopyProof(judge).obstacle(shards).or(() -> baseOnlyInShards(checkpoint, shards));
  }

  private static Optional<String> baseOnlyInShards(Checkpoint checkpoint, Source shards) {
    if (!AdapterFiles.isIn(checkpoint, shards) || checkpoint.export().isPresent()) {
      return Optional.empty();
    }
    PeftModel model = AdapterFiles.model(checkpoint, shards, null);
    Set<String> inAdapters =
        model.adapters().values().stream()
            .flatMap(List::stream)
            .map(tensor -> PeftModel.baseName(tensor.name()))
            .collect(Collectors.toSet());
    List<String> others =
        model.base().stream()
            .filter(tensor -> !tensor.isPlaceholder() && !tensor.isAlias())
            .map(Tensor::name)
            .filter(name -> !inAdapters.contains(name))
            .toList();
    return others.isEmpty()
        ? Optional.empty()
        : Optional.of("its shards have weights that an adapter lacks: " + Words.examples(others));
  }

  private static Optional<Source> existingCopy(Checkpoint checkpoint) {
    Path output = checkpoint.standardOutput();
    return LoadedFiles.in(checkpoint).stream()
        .findFirst()
        .or(
            () ->
                Files.isDirectory(output)
                    ? LoadedFiles.in(Checkpoint.at(output, Selection.DEFAULT)).stream().findFirst()
                    : Optional.empty());
  }

  /** Empty once the shards are gone. */
  private Optional<Outcome> proveAndDelete(
      Checkpoint saved, Optional<Repair.Export> fresh, Deletion deletion) {
    ShardData data;
    try (Streamer streamer = session.streamer(report)) {
      data = ShardData.read(saved, streamer);
    }
    own.addAll(data.findings());
    if (hasError() || fresh.filter(export -> !export.write().test(session)).isPresent()) {
      return Optional.of(damaged());
    }
    fresh.ifPresent(unused -> report.fact("changed", true));
    Judge judge = judge();
    Optional<Path> home;
    try (Streamer streamer = session.streamer(report)) {
      home = new DeepCheck(judge, ShardRole.NEEDED, streamer, own).run(data).home();
    }
    if (hasError()) {
      return Optional.of(damaged());
    }
    if (home.isEmpty()) {
      return Optional.of(
          left(
              "its export lacks some of the shards' weights, or has other values",
              "See which:\n"
                  + Shell.zdoctor(
                      "diff",
                      path,
                      existingCopy(judge.checkpoint()).map(Source::location).orElse(path))));
    }
    List<Source> copy =
        LoadedFiles.in(
            home.get().equals(path)
                ? judge.checkpoint()
                : Checkpoint.at(home.get(), Selection.DEFAULT));
    Stream.concat(Stream.of(saved.main()), copy.stream())
        .forEach(source -> source.files().forEach(InputFile::requireUnchanged));
    deletion.begin(copy.stream().flatMap(source -> source.paths().stream()).toList());
    return Optional.empty();
  }

  private boolean hasError() {
    return !own.build().ok();
  }

  private Outcome damaged() {
    List<Finding> errors = own.build().findings().stream().filter(Finding::isError).toList();
    errors.forEach(error -> report.add(Prune.about(path, error)));
    return Outcome.unchanged(
        path,
        Outcome.Action.LEAVE,
        errors.stream()
            .findFirst()
            .map(error -> error.code().id())
            .orElse("no export was written"));
  }

  private Outcome left(String reason, String fix) {
    report.add(
        Finding.warning(
                Code.NOT_PRUNED, Disk.trueName(path) + " keeps its shards: " + reason + ".", fix)
            .inFile(path));
    return Outcome.unchanged(path, Outcome.Action.LEAVE, Code.NOT_PRUNED.id());
  }
}
