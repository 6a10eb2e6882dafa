package dev.zdoctor.app;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.DeepCheck;
import dev.zdoctor.check.Subject;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.layout.Selection;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.stream.Streamer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** {@code zdoctor check}: a verdict on one path. */
public record CheckPath(
    Host host, Selection selection, boolean deep, boolean strict, @Nullable Path reference) {

  public Report run(Path path) {
    return Guard.report(path, report -> check(path, report));
  }

  private void check(Path path, Report.Builder report) {
    Checkpoint checkpoint = Locate.weights(path, selection, report);
    checkpoint.main();
    Subject subject =
        Subject.of(
            checkpoint, reference == null ? null : Locate.model(reference, "--reference"), report);
    report.show(Overview.of(checkpoint));
    Checks.run(subject, report);
    if (deep) {
      try (Worksite worksite = host.open();
          Streamer streamer = worksite.streamer(report)) {
        new DeepCheck(streamer).run(subject, report);
      }
    } else {
      report.unchecked("the values and their checksums (add --deep)");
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
