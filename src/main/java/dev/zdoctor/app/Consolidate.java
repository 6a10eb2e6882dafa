package dev.zdoctor.app;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.Rescue;
import dev.zdoctor.check.Subject;
import dev.zdoctor.format.Disk;
import dev.zdoctor.format.Leftovers;
import dev.zdoctor.format.OutputFormat;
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
import dev.zdoctor.plan.Part;
import java.nio.file.Files;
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
    boolean force,
    Part part) {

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
      Checks.loaded(checkpoint)
          .forEach(
              export ->
                  Checks.judge(subject, export).findings().stream()
                      .filter(
                          finding -> finding.isError() && finding.code().kind() != Code.Kind.FLAWED)
                      .forEach(finding -> report.add(finding.softened())));
    }
    List<Path> inputFolders =
        Stream.concat(
                Stream.of(path, checkpoint.folder()),
                Stream.ofNullable(assembly.base())
                    .map(base -> Files.isDirectory(base) ? base : Disk.parent(base)))
            .toList();
    write(
        new OutputPlace(
            checkpoint, out == null ? checkpoint.standardOutput() : out, force, inputFolders),
        product,
        worksite,
        report);
  }

  private void write(OutputPlace place, Product product, Worksite worksite, Report.Builder report) {
    Path out = place.out();
    List<String> finished =
        Leftovers.finishSwaps(OutputPlace.isOneFile(out) ? Disk.parent(out) : out);

    Delivery delivery = place.prepare(product, format, maxShardBytes, report);
    ModelWriter writer = new ModelWriter(product, delivery, part, report);
    report.fact("published", false);
    if (part.share(delivery.shards()).isEmpty()) {
      report.conclude(
          "Part "
              + part
              + " has nothing to write: the output has only "
              + Words.count(delivery.shards().size(), "shard")
              + ". A smaller --max-shard-size would give more.");
      return;
    }
    if (finished.stream().anyMatch(writer::isJobOf)
        || (part.count() > 1 && !force && writer.isPublished())) {
      report
          .fact("published", true)
          .unchecked("the values (the run that verified the model reported on them)")
          .conclude(
              "An earlier run or another part has verified this model, and it is published in "
                  + out
                  + ".");
      return;
    }
    place.requireFree(delivery, product);
    switch (writer.write(worksite)) {
      case PUBLISHED -> Summary.ofWriting(product, delivery, report.fact("published", true));
      case REFUSED -> refuse(place.checkpoint(), report);
      case LEFT_TO_OTHERS ->
          report.unchecked("the checksums and values (the part that publishes checks them)");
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
