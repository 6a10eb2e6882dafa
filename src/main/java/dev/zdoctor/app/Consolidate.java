package dev.zdoctor.app;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.Rescue;
import dev.zdoctor.check.Subject;
import dev.zdoctor.format.Disk;
import dev.zdoctor.format.OutputFormat;
import dev.zdoctor.format.Staging;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.layout.Run;
import dev.zdoctor.layout.Selection;
import dev.zdoctor.model.Block;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Shell;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Words;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** {@code zdoctor consolidate}: reassembles a checkpoint's weights into a folder that loads. */
public record Consolidate(
    Host host,
    Selection selection,
    Assembly assembly,
    DType dtype,
    OutputFormat format,
    long maxShardBytes,
    boolean force) {

  public Report run(Path path, @Nullable Path out) {
    return Guard.report(
        path,
        report -> {
          try (Worksite worksite = host.open()) {
            consolidate(path, out, worksite, report);
          }
        });
  }

  private void consolidate(
      Path path, @Nullable Path out, Worksite worksite, Report.Builder report) {
    Checkpoint checkpoint = Locate.weights(path, selection, report);
    Source source = checkpoint.main();
    Subject subject = Subject.of(checkpoint, null, report);
    report.show(Overview.of(checkpoint));
    Product product = assembly.of(subject, source, dtype, report).orElse(null);
    if (product == null) {
      refuse(checkpoint, report);
      return;
    }
    if (source.kind() == Source.Kind.SHARDS) {
      Stream.concat(checkpoint.export().stream(), checkpoint.adapter().stream())
          .forEach(
              export ->
                  Checks.judge(subject, export).findings().stream()
                      .filter(
                          finding -> finding.isError() && finding.code().kind() != Code.Kind.FLAWED)
                      .forEach(finding -> report.add(finding.softened())));
    }
    Path target = out == null ? checkpoint.standardOutput() : out;
    Staging.finishEarlierRun(OutputPlace.isOneFile(target) ? Disk.parent(target) : target);
    Delivery delivery =
        new OutputPlace(checkpoint, target, force).prepare(product, format, maxShardBytes, report);
    if (ModelWriter.write(product, delivery, worksite, report)) {
      Summary.ofWriting(product, delivery, report);
    } else {
      refuse(checkpoint, report);
    }
  }

  /** Another checkpoint is offered, and never taken unasked. */
  private static void refuse(Checkpoint checkpoint, Report.Builder report) {
    report.conclude("Nothing was written.");
    if (report.has(
        Code.MISSING_TAG,
        Code.MISSING_RANK,
        Code.CORRUPT_FILE,
        Code.CHECKSUM_MISMATCH,
        Code.MIXED_SAVE,
        Code.WRONG_RANK,
        Code.EMPTY_TENSOR)) {
      Rescue.nearest(checkpoint)
          .filter(Run::isCheckpoint)
          .ifPresent(
              other ->
                  report
                      .fact("newest_sound", other.toString())
                      .conclude(
                          "The newest sound checkpoint of the run is " + Words.name(other) + ":")
                      .conclude(new Block.Verbatim(List.of(Shell.zdoctor("consolidate", other)))));
    }
  }
}
