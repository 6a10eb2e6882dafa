package dev.zdoctor.app;

import dev.zdoctor.check.ExportCheck;
import dev.zdoctor.check.Subject;
import dev.zdoctor.format.OutputFormat;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.layout.Selection;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import java.nio.file.Path;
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
      report.conclude("Nothing was written.");
      return;
    }
    if (source.kind() == Source.Kind.SHARDS) {
      checkpoint
          .export()
          .ifPresent(
              export ->
                  ExportCheck.judge(subject, export).findings().stream()
                      .filter(
                          finding -> finding.isError() && finding.code().kind() != Code.Kind.FLAWED)
                      .forEach(finding -> report.add(finding.softened())));
    }
    Delivery delivery =
        new OutputPlace(checkpoint, out == null ? OutputPlace.standard(checkpoint) : out, force)
            .prepare(product, format, maxShardBytes, report);
    if (ModelWriter.write(product, delivery, worksite, report)) {
      Summary.ofWriting(product, delivery, report);
    } else {
      report.conclude("Nothing was written.");
    }
  }
}
