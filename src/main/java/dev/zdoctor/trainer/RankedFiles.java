package dev.zdoctor.trainer;

import dev.zdoctor.checkpoint.TrainerFiles;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Words;
import dev.zdoctor.format.FileContents;
import dev.zdoctor.inventory.Inventory;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * Finds files that the script saved for each rank, and that nobody else can divide among other
 * ranks.
 */
final class RankedFiles {
  private static final Pattern NUMBER = Pattern.compile("\\d{1,9}");
  private static final Pattern OF_A_RANK = Pattern.compile("(?i)rank[_-]?\\d|\\d[_-]of[_-]\\d");

  private RankedFiles() {}

  /** Throws a fault if unknown files of state differ only in a number that runs over the ranks. */
  static void requireNone(Inventory inventory, int ranks) {
    Map<String, Map<Integer, Path>> alike = new TreeMap<>();
    for (Path file : inventory.filesBesideWeights()) {
      String name = inventory.nameOf(file);
      for (MatchResult number :
          TrainerFiles.isResumedFrom(file)
              ? List.<MatchResult>of()
              : NUMBER.matcher(name).results().toList()) {
        alike
            .computeIfAbsent(
                name.substring(0, number.start()) + "/" + name.substring(number.end()),
                unused -> new TreeMap<>())
            .put(Integer.valueOf(number.group()), file);
      }
    }
    for (Map<Integer, Path> files : alike.values()) {
      int start = files.containsKey(0) ? 0 : 1;
      Path first = files.get(start);
      // Other series count from 1 too, or have one member.
      if (first != null
          && files.size() == ranks
          && files.containsKey(start + ranks - 1)
          && ((ranks > 1 && start == 0) || OF_A_RANK.matcher(inventory.nameOf(first)).find())
          && isState(first)) {
        throw new Fault(
            Finding.error(
                    Code.UNSUPPORTED_LAYOUT,
                    "The script saved a file of its own for each rank, which cannot be cut anew: "
                        + Words.examples(inventory.namesOf(List.copyOf(files.values())))
                        + ".",
                    "Move those files away, reshard, and divide them among the new ranks yourself.")
                .inFiles(files.values()));
      }
    }
  }

  /** Logs and pictures are not. */
  private static boolean isState(Path file) {
    FileContents contents = FileContents.of(file);
    return contents.mayHoldTensors()
        || contents.kind() == FileContents.Kind.PICKLE
        || Words.name(file).endsWith(".json");
  }
}
