package dev.zdoctor.deepspeed;

import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The files of one save, from its folder and from other nodes' copies of that folder.
 *
 * @param folders the tag's own folder first
 * @param entries everything in those folders
 */
public record Tag(List<Path> folders, List<Path> entries) {
  private static final Pattern STATE_FILE =
      Pattern.compile("[^.].*(model|optim)_states\\.pt(-\\d+\\.\\d+)?");

  public static Tag of(List<Path> folders) {
    return new Tag(
        folders, folders.stream().flatMap(folder -> Disk.list(folder).stream()).toList());
  }

  public static boolean isStateFile(Path path) {
    return STATE_FILE.matcher(Words.name(path)).matches();
  }

  public static boolean isTagFolder(Path folder) {
    return Disk.list(folder).stream().anyMatch(Tag::isStateFile);
  }

  public Path folder() {
    return folders.get(0);
  }

  /** By rank. */
  List<RankFile> rankFiles(RankFile.Part part) {
    return entries.stream()
        .flatMap(entry -> RankFile.of(entry).stream())
        .filter(file -> file.part() == part)
        .sorted(Comparator.comparingInt(RankFile::rank).thenComparingInt(RankFile::modelRank))
        .toList();
  }

  boolean has(String namePattern) {
    Pattern pattern = Pattern.compile(namePattern);
    return entries.stream().anyMatch(entry -> pattern.matcher(Words.name(entry)).matches());
  }
}
