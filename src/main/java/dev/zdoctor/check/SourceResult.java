package dev.zdoctor.check;

import dev.zdoctor.check.shape.ShapeResult;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Coverage;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Report;
import dev.zdoctor.tensor.Source;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** What the metadata says about one source. */
public record SourceResult(
    Source source, List<Finding> findings, Coverage coverage, List<String> unchecked) {

  SourceResult(Source source, List<Finding> findings, ShapeResult shapes) {
    this(
        source,
        findings,
        shapes.coverage(),
        Stream.concat(source.unchecked().stream(), shapes.unchecked().stream()).toList());
  }

  static SourceResult unreadable(Source source) {
    return new SourceResult(
        source,
        source.findings(),
        Coverage.NONE,
        List.of("names and shapes of " + source.name() + " (it cannot be read)"));
  }

  public boolean sound() {
    return findings.stream().noneMatch(Finding::isError);
  }

  public boolean has(Code code) {
    return findings.stream().anyMatch(finding -> finding.code() == code && finding.isError());
  }

  public SourceResult with(List<Finding> others) {
    return new SourceResult(source, others, coverage, unchecked);
  }

  SourceResult plus(List<Finding> more, List<String> skipped) {
    return new SourceResult(
        source,
        Stream.concat(findings.stream(), more.stream()).toList(),
        coverage,
        Stream.concat(unchecked.stream(), skipped.stream()).toList());
  }

  public SourceResult changing(Predicate<Finding> which, UnaryOperator<Finding> change) {
    return with(
        findings.stream()
            .map(finding -> which.test(finding) ? change.apply(finding) : finding)
            .toList());
  }

  public void addTo(Report.Builder report) {
    report.addAll(findings).shapes(coverage).unchecked(unchecked);
  }
}
