package dev.zdoctor.check.shape;

import dev.zdoctor.finding.Coverage;
import dev.zdoctor.finding.Finding;
import java.util.List;

/**
 * What a check of names and shapes found.
 *
 * @param unchecked what it could not check, each as a noun phrase
 */
public record ShapeResult(Coverage coverage, List<Finding> findings, List<String> unchecked) {
  public ShapeResult {
    findings = List.copyOf(findings);
    unchecked = List.copyOf(unchecked);
  }
}
