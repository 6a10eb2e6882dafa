package dev.zdoctor.finding;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Keeps to one finding a cause. */
public final class Findings {
  private Findings() {}

  /** Joins findings that have one cause in different files. */
  public static List<Finding> merged(List<Finding> findings) {
    Map<Object, List<Finding>> byCause = new LinkedHashMap<>();
    for (Finding finding : findings) {
      byCause.computeIfAbsent(cause(finding), unused -> new ArrayList<>()).add(finding);
    }
    return byCause.values().stream().map(Findings::join).toList();
  }

  private static Object cause(Finding finding) {
    return finding.cause() == null || finding.files().size() != 1
        ? finding
        : List.of(finding.code(), finding.severity(), finding.cause());
  }

  private static Finding join(List<Finding> alike) {
    Finding first = alike.get(0);
    // Hashing paths is quadratic where their names collide.
    Set<Path> seen = new TreeSet<>();
    List<Path> files =
        alike.stream().flatMap(finding -> finding.files().stream()).filter(seen::add).toList();
    List<Path> others = first.files().size() == 1 ? files.subList(1, files.size()) : List.of();
    String more = others.isEmpty() ? "" : " The same holds for " + Words.names(others) + ".";
    return new Finding(
        first.code(),
        first.severity(),
        first.message() + more,
        first.fix(),
        files,
        alike.stream().flatMap(finding -> finding.tensors().stream()).distinct().toList(),
        first.cause());
  }
}
