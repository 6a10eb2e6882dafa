package dev.zdoctor.command.check;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.InferenceCheck;
import dev.zdoctor.check.LaunchCheck;
import dev.zdoctor.check.Locate;
import dev.zdoctor.check.Neighbours;
import dev.zdoctor.check.Subject;
import dev.zdoctor.check.data.Copy;
import dev.zdoctor.check.data.CopyProof;
import dev.zdoctor.check.data.DeepCheck;
import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.checkpoint.ModelFiles;
import dev.zdoctor.checkpoint.Run;
import dev.zdoctor.checkpoint.Selection;
import dev.zdoctor.command.Guard;
import dev.zdoctor.command.Overview;
import dev.zdoctor.finding.Block;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Report;
import dev.zdoctor.io.Disk;
import dev.zdoctor.stream.EngineSession;
import dev.zdoctor.stream.Host;
import dev.zdoctor.stream.Streamer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * {@code zdoctor check}: a verdict on one path, or on each checkpoint of a run folder.
 *
 * @param forInference whether to ask if {@code from_pretrained} works on the path now
 */
public record CheckPath(
    Host host,
    Selection selection,
    boolean deep,
    boolean strict,
    @Nullable Path reference,
    boolean forInference,
    @Nullable Path launchConfig) {

  /** The reports, and for a run folder the table that stands for them in text. */
  public record Result(List<Report> reports, List<Block> overview) {}

  public Result run(Path path) {
    try (EngineSession worksite = deep ? host.open() : null) {
      Neighbours neighbours = new Neighbours();
      List<Path> members = new ArrayList<>();
      Report listing = Guard.report(path, report -> members.addAll(members(path)));
      if (!listing.ok() || members.isEmpty()) {
        return new Result(
            List.of(listing.ok() ? check(path, false, worksite, neighbours) : listing), List.of());
      }
      List<Report> reports =
          members.stream().map(member -> check(member, true, worksite, neighbours)).toList();
      return new Result(reports, RunTable.of(Run.in(path), reports));
    }
  }

  /** Empty unless the path is a run folder, which may hold a final model of its own. */
  private List<Path> members(Path path) {
    List<Path> checkpoints = forInference ? List.of() : Run.in(path).checkpoints();
    boolean holdsModel =
        !checkpoints.isEmpty()
            && (Checkpoint.hasShards(path) || !ModelFiles.weightsIn(path).isEmpty());
    return holdsModel ? Stream.concat(checkpoints.stream(), Stream.of(path)).toList() : checkpoints;
  }

  private Report check(
      Path path, boolean inRun, @Nullable EngineSession worksite, Neighbours neighbours) {
    return Guard.report(
        path,
        report -> {
          if (inRun) {
            CheckpointStatus.UNKNOWN.addTo(report);
          } else {
            CheckpointStatus.addTo(report, Copy.UNPROVEN);
          }
          check(path, inRun, worksite, neighbours, report);
        });
  }

  private void check(
      Path path,
      boolean inRun,
      @Nullable EngineSession worksite,
      Neighbours neighbours,
      Report.Builder report) {
    Checkpoint checkpoint = Checkpoint.at(path, selection);
    if (inRun && checkpoint.sources().isEmpty()) {
      report.add(
          Finding.error(
                  Code.MISSING_RANK,
                  path
                      + " has neither shards nor weights. If training is running, its save may"
                      + " still be under way.",
                  "Wait for the save, add other nodes' folders with --shards DIR, or use another"
                      + " checkpoint.")
              .inFile(path));
      return;
    }
    if (!forInference || Run.in(path).checkpoints().isEmpty()) {
      checkpoint.main();
    }
    Subject subject =
        Subject.of(
            checkpoint,
            reference == null ? null : Locate.model(reference, "--reference"),
            neighbours,
            report);
    report.show(Overview.of(checkpoint));
    if (forInference) {
      subject = subject.forInference();
      new InferenceCheck().run(subject, report);
      new LaunchCheck(launchConfig, host.environment()).run(subject, report);
    }
    Checks.run(subject, report);
    Copy copy = new CopyProof(subject).fromMetadata();
    if (worksite != null) {
      try (Streamer streamer = worksite.streamer(report)) {
        copy = new DeepCheck(subject, streamer, report).run();
      }
    } else {
      report.unchecked("the values and their checksums (add --deep)");
    }
    if (inRun) {
      CheckpointStatus.of(subject, report.build(), copy).addTo(report);
      report.fact("bytes", Disk.size(checkpoint.folder()));
    } else {
      CheckpointStatus.addTo(report, copy);
      Optional.ofNullable(report.build().facts().get("copy_in"))
          .ifPresent(
              home -> report.conclude("Every weight of the shards has a copy in " + home + "."));
    }
    if (strict) {
      report.reweigh(
          finding ->
              finding.severity() == Finding.Severity.WARNING
                  ? finding.as(Finding.Severity.ERROR)
                  : finding);
    }
  }
}
