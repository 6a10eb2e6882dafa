package dev.zdoctor.check.shape;

import dev.zdoctor.model.Coverage;
import dev.zdoctor.model.Finding;
import java.util.List;

/**
 * What a check of names and shapes found.
 *
 * @param unchecked what it could not check, each as a noun phrase
 */
public record Verdict(Coverage coverage, List<Finding> findings, List<String> unchecked) {
  public Verdict {
    findings = List.copyOf(findings);
    unchecked = List.copyOf(unchecked);
  }
}
