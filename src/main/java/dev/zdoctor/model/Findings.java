package dev.zdoctor.model;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Keeps to one finding a cause. */
public final class Findings {
  private Findings() {}

  /** Joins findings that say the same of different files, numbers aside. */
  public static List<Finding> merged(List<Finding> findings) {
    Map<Object, List<Finding>> byCause = new LinkedHashMap<>();
    for (Finding finding : findings) {
      byCause.computeIfAbsent(cause(finding), unused -> new ArrayList<>()).add(finding);
    }
    return byCause.values().stream().map(Findings::join).toList();
  }

  private static Object cause(Finding finding) {
    if (finding.files().size() != 1) {
      return finding;
    }
    String wording =
        finding.message().replace(Words.name(finding.files().get(0)), "").replaceAll("[\\d,]+", "");
    return List.of(finding.code(), finding.severity(), wording);
  }

  private static Finding join(List<Finding> alike) {
    Finding first = alike.get(0);
    List<Path> files =
        alike.stream().flatMap(finding -> finding.files().stream()).distinct().toList();
    List<Path> others = files.subList(first.files().size(), files.size());
    String more = others.isEmpty() ? "" : " The same holds for " + Words.names(others) + ".";
    return new Finding(
        first.code(),
        first.severity(),
        first.message() + more,
        first.fix(),
        files,
        alike.stream().flatMap(finding -> finding.tensors().stream()).distinct().toList());
  }
}
