package dev.zdoctor.finding;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/**
 * What one step finds, from which it makes its result. Each finding reaches the report at once, so
 * that a fault loses none.
 */
public final class StepFindings {
  private final Report.Builder report;
  private final List<Finding> errors;

  /**
   * {@code earlier} are errors that the report has already, and that this step must reckon with.
   */
  public StepFindings(Report.Builder report, List<Finding> earlier) {
    this.report = report;
    this.errors = new ArrayList<>(earlier);
  }

  public void add(Finding finding) {
    report.add(finding);
    if (finding.isError()) {
      errors.add(finding);
    }
  }

  public void addAll(Collection<Finding> findings) {
    findings.forEach(this::add);
  }

  public List<Finding> errors() {
    return List.copyOf(errors);
  }

  public boolean hasError() {
    return !errors.isEmpty();
  }

  public boolean blocked() {
    return errors.stream().anyMatch(Finding::blocks);
  }
}
