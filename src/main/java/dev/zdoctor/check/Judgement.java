package dev.zdoctor.check;

import dev.zdoctor.check.shape.Verdict;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Coverage;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** What the metadata says about one source. */
public record Judgement(
    Source source, List<Finding> findings, Coverage coverage, List<String> unchecked) {

  Judgement(Source source, List<Finding> findings, Verdict verdict) {
    this(
        source,
        findings,
        verdict.coverage(),
        Stream.concat(source.unchecked().stream(), verdict.unchecked().stream()).toList());
  }

  static Judgement unreadable(Source source) {
    return new Judgement(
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

  public Judgement with(List<Finding> others) {
    return new Judgement(source, others, coverage, unchecked);
  }

  Judgement plus(List<Finding> more, List<String> skipped) {
    return new Judgement(
        source,
        Stream.concat(findings.stream(), more.stream()).toList(),
        coverage,
        Stream.concat(unchecked.stream(), skipped.stream()).toList());
  }

  public Judgement changing(Predicate<Finding> which, UnaryOperator<Finding> change) {
    return with(
        findings.stream()
            .map(finding -> which.test(finding) ? change.apply(finding) : finding)
            .toList());
  }

  public void addTo(Report.Builder report) {
    report.addAll(findings).shapes(coverage).unchecked(unchecked);
  }
}
