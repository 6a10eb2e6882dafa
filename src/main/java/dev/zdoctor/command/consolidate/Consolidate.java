package dev.zdoctor.command.consolidate;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.Locate;
import dev.zdoctor.check.Neighbours;
import dev.zdoctor.check.Subject;
import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.checkpoint.Run;
import dev.zdoctor.checkpoint.Selection;
import dev.zdoctor.command.Guard;
import dev.zdoctor.command.Overview;
import dev.zdoctor.finding.Block;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Report;
import dev.zdoctor.finding.Words;
import dev.zdoctor.format.OutputFormat;
import dev.zdoctor.io.Disk;
import dev.zdoctor.io.staging.Leftovers;
import dev.zdoctor.stream.EngineSession;
import dev.zdoctor.stream.Host;
import dev.zdoctor.stream.Streamer;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Source;
import dev.zdoctor.write.ModelAssembler;
import dev.zdoctor.write.ModelWriter;
import dev.zdoctor.write.OutputFiles;
import dev.zdoctor.write.OutputModel;
import dev.zdoctor.write.Part;
import dev.zdoctor.write.Summary;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * {@code zdoctor consolidate}: reassembles a checkpoint's weights into a folder that loads.
 *
 * @param format null for the usual one
 */
public record Consolidate(
    Host host,
    Selection selection,
    ModelAssembler assembly,
    DType dtype,
    @Nullable OutputFormat format,
    long maxShardBytes,
    boolean force,
    Part part) {

  public Report run(Path path, @Nullable Path out) {
    return Guard.report(
        path,
        report -> {
          try (EngineSession worksite = host.open()) {
            consolidate(path, out, worksite, report);
          }
        });
  }

  private void consolidate(
      Path path, @Nullable Path out, EngineSession worksite, Report.Builder report) {
    Checkpoint checkpoint = Locate.weights(path, selection, report);
    Source source = assembly.sourceIn(checkpoint);
    Locate.requireShardsFor(selection, source);
    Subject subject = Subject.of(checkpoint, null, report);
    report.show(Overview.of(checkpoint));
    OutputModel product = assembly.of(subject, source, dtype, report).orElse(null);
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
        new OverwriteRules(
            checkpoint, out == null ? checkpoint.standardOutput() : out, force, inputFolders),
        product,
        worksite,
        report);
  }

  private void write(
      OverwriteRules place, OutputModel product, EngineSession worksite, Report.Builder report) {
    Path out = place.out();
    List<String> finished =
        Leftovers.finishSwaps(OverwriteRules.isOneFile(out) ? Disk.parent(out) : out);
    finished.forEach(note -> report.show(new Block.Paragraph(note)));

    OutputFormat chosen = product.format(format, report);
    OutputFiles delivery = place.prepare(product, chosen, maxShardBytes, report);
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
    EarlierOutput earlier = new EarlierOutput(product, delivery);
    if (!finished.isEmpty() || (part.count() > 1 && earlier.mayBe(writer.fingerprint()))) {
      try (Streamer streamer = worksite.streamer(report)) {
        if (earlier.isTheProduct(streamer, report)) {
          Leftovers.removeAbandoned(delivery.folder(), writer.fingerprint().job());
          report
              .fact("published", true)
              .conclude(
                  "This model is published in "
                      + out
                      + " already, and every value there was compared.");
          return;
        }
      }
    }
    place.requireFree(delivery, product);
    Supplier<OutputFiles> latest =
        () -> {
          OutputFiles last = place.prepare(product, chosen, maxShardBytes, Report.on(out));
          place.requireFree(last, product);
          return last;
        };
    switch (writer.write(worksite, latest)) {
      case PUBLISHED ->
          Summary.ofWriting(product, writer.delivery(), report.fact("published", true));
      case REFUSED -> refuse(place.checkpoint(), report);
      case WITHHELD ->
          report
              .conclude(
                  "Nothing was written, since weights with an error never replace a model. To have"
                      + " them all the same:")
              .conclude(
                  new Block.Verbatim(
                      List.of(
                          selection
                              .writingTo(place.spare())
                              .command("consolidate", place.checkpoint().path()))));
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
      new Neighbours()
          .nearestSound(checkpoint)
          .filter(Run::isCheckpoint)
          .ifPresent(
              other ->
                  report
                      .fact("newest_sound", other.toString())
                      .conclude(
                          "The newest sound checkpoint of the run is " + Words.name(other) + ":")
                      .conclude(
                          new Block.Verbatim(
                              List.of(
                                  checkpoint
                                      .selection()
                                      .forNeighbour()
                                      .command("consolidate", other)))));
    }
  }
}
