package dev.zdoctor.command.prune;

import dev.zdoctor.check.data.ShardData;
import dev.zdoctor.check.resume.Resumability;
import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.checkpoint.Run;
import dev.zdoctor.checkpoint.Selection;
import dev.zdoctor.checkpoint.TrainerFiles;
import dev.zdoctor.command.Guard;
import dev.zdoctor.command.repair.Repair;
import dev.zdoctor.finding.Block;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Report;
import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import dev.zdoctor.stream.EngineSession;
import dev.zdoctor.stream.Host;
import dev.zdoctor.stream.Streamer;
import dev.zdoctor.tensor.DType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * {@code zdoctor prune}: deletes the shards that a run does not need to resume, once their weights
 * have a proved copy.
 *
 * @param keep how many resumable checkpoints keep their shards
 * @param dtype that of new exports; null for what {@code repair} would write
 * @param yes false to change nothing
 */
public record Prune(
    Host host,
    int keep,
    @Nullable Path base,
    @Nullable DType dtype,
    long maxShardBytes,
    boolean yes) {
  public Report run(Path path) {
    return Guard.report(
        path,
        report -> {
          try (EngineSession session = EngineSession.open(host)) {
            prune(path, session, report.fact("changed", false));
          }
        });
  }

  Repair repair() {
    return new Repair(
        host,
        Selection.DEFAULT,
        base,
        dtype,
        maxShardBytes,
        null,
        /* force= */ false,
        /* dryRun= */ false);
  }

  private void prune(Path path, EngineSession session, Report.Builder report) {
    Run run = Run.in(path);
    List<Path> members = newestFirst(run);
    SharedFiles shared = SharedFiles.of(members);
    List<Path> toLoad = new ArrayList<>();
    List<Outcome> outcomes = new ArrayList<>();
    int toKeep = keep;
    for (Path member : members) {
      Outcome outcome;
      try {
        Optional<Deletion> begun = Deletion.unfinishedIn(member);
        if (begun.isPresent()) {
          outcome = finish(begun.get());
        } else if (Checkpoint.savesIn(member).stream().allMatch(Prune::isEmptied)
            && !Checkpoint.isTag(member)) {
          outcome = Outcome.unchanged(member, Outcome.Action.NONE, "");
        } else if (toKeep > 0) {
          boolean resumable = isResumable(member, session, report);
          // The Trainer resumes from a checkpoint-N, and not from the run folder's own save.
          toKeep -= (resumable && (run.checkpoints().isEmpty() || !member.equals(path))) ? 1 : 0;
          new TrainerFiles(member).bestToLoad().ifPresent(toLoad::add);
          outcome =
              Outcome.unchanged(
                  member, Outcome.Action.KEEP, resumable ? "resumable" : "not resumable");
        } else if (toLoad.stream().anyMatch(best -> Disk.same(best, member))) {
          outcome =
              Outcome.unchanged(member, Outcome.Action.KEEP, "load_best_model_at_end needs them");
        } else {
          boolean isNewest =
              run.checkpoints().isEmpty()
                  || member.equals(run.newest())
                  || member.equals(members.get(0));
          outcome = new Spare(this, member, session, report).prune(isNewest, shared);
        }
      } catch (Fault fault) {
        report.add(about(member, fault.finding()));
        outcome = Outcome.unchanged(member, Outcome.Action.LEAVE, fault.finding().code().id());
      }
      outcomes.add(0, outcome);
    }
    describe(outcomes, report);
  }

  /** A run folder may hold a save of its own. */
  private static List<Path> newestFirst(Run run) {
    Path folder = run.folder();
    if (run.checkpoints().isEmpty()) {
      if (Deletion.unfinishedIn(folder).isEmpty()) {
        Checkpoint.at(folder, Selection.DEFAULT).main();
      }
      return List.of(folder);
    }
    List<Path> members = run.newestFirst();
    if (Checkpoint.hasShards(folder) || Deletion.unfinishedIn(folder).isPresent()) {
      members.add(run.meansOwnSave(Selection.DEFAULT) ? 0 : members.size(), folder);
    }
    return members;
  }

  /** A tag folder outlives its shards if the user keeps files of their own in it. */
  private static boolean isEmptied(Path tag) {
    return Files.isDirectory(tag) && Files.isReadable(tag) && !Checkpoint.isTag(tag);
  }

  private Outcome finish(Deletion deletion) {
    long bytes = deletion.bytes();
    if (yes) {
      deletion.finish();
    }
    return new Outcome(
        deletion.folder(), Outcome.Action.DELETE, bytes, false, "an earlier prune was stopped");
  }

  private static boolean isResumable(Path path, EngineSession session, Report.Builder report) {
    Checkpoint checkpoint = Checkpoint.at(path, Selection.DEFAULT);
    Resumability result = Resumability.of(checkpoint, ShardData.UNREAD);
    if (result.resumable()) {
      try (Streamer streamer = session.streamer(report)) {
        result = Resumability.of(checkpoint, ShardData.read(checkpoint, streamer));
      }
    }
    result
        .reasons()
        .forEach(reason -> report.add(about(path, reason.as(Finding.Severity.WARNING))));
    return result.resumable();
  }

  /** The files of a run's checkpoints have the same names. */
  static Finding about(Path checkpoint, Finding finding) {
    String name = Disk.trueName(checkpoint);
    return new Finding(
        finding.code(),
        finding.severity(),
        (finding.message().startsWith(name) ? "" : name + ": ") + finding.message(),
        finding.fix(),
        finding.files(),
        finding.tensors(),
        null);
  }

  private void describe(List<Outcome> outcomes, Report.Builder report) {
    long gain = outcomes.stream().mapToLong(Outcome::gain).sum();
    List<String> rounded =
        outcomes.stream()
            .filter(Outcome::rounded)
            .map(outcome -> Disk.trueName(outcome.path()))
            .toList();
    report
        .fact("checkpoints", outcomes.stream().map(Outcome::facts).toList())
        .fact("gain", gain)
        .show(
            new Block.Table(
                List.of("checkpoint", "shards", "gain", ""),
                outcomes.stream().map(outcome -> outcome.row(yes)).toList()));
    if (outcomes.stream().noneMatch(outcome -> outcome.action() == Outcome.Action.DELETE)) {
      report.conclude("No shards can be deleted.");
    } else if (yes) {
      report.fact("changed", true).conclude("Freed " + Words.bytes(gain) + ".");
    } else {
      report
          .unchecked("that the exports equal the shards (--yes proves that before it deletes)")
          .conclude(
              "Nothing was changed. With --yes, this frees "
                  + Words.bytes(gain)
                  + "."
                  + (rounded.isEmpty()
                      ? ""
                      : " The weights of "
                          + Words.examples(rounded)
                          + " then lose their fp32 precision"
                          + (dtype == null ? "; --dtype fp32 keeps it." : ".")));
    }
  }
}
