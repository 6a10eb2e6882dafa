package dev.zdoctor.finding;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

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
    Path file = finding.files().get(0);
    String wording =
        finding
            .message()
            .replaceFirst(
                Pattern.quote(file.toString()) + "|" + Pattern.quote(Words.name(file)), "")
            .replaceAll("[\\d,]+", "");
    return finding.code() + " " + finding.severity() + " " + wording;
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
        alike.stream().flatMap(finding -> finding.tensors().stream()).distinct().toList());
  }
}
