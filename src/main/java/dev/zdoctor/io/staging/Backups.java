package dev.zdoctor.io.staging;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** The numbered folders in which replaced files are kept. */
public final class Backups {
  public static final String FOLDER = "zdoctor-backup";

  private Backups() {}

  /** One that does not exist yet. */
  public static Path fresh(Path folder) {
    Path backups = folder.resolve(FOLDER);
    if (Disk.exists(backups) && !Files.isDirectory(backups, LinkOption.NOFOLLOW_LINKS)) {
      throw Fault.about(
          Code.OUTPUT_EXISTS,
          backups,
          "is not a plain folder, so no backup can go there",
          "Move it away.");
    }
    return IntStream.iterate(1, number -> number + 1)
        .mapToObj(number -> backups.resolve(Integer.toString(number)))
        .filter(Predicate.not(Disk::exists))
        .findFirst()
        .orElseThrow();
  }

  /**
   * Points relative links, of which the Hugging Face cache is made, at what they meant before they
   * moved here from the folder. Safe to repeat.
   */
  static void mendLinks(Path backup, List<String> names, Path folder) {
    for (String name : names) {
      Path link = backup.resolve(name);
      try {
        if (!Files.isSymbolicLink(link) || Files.exists(link)) {
          continue;
        }
        Path meant = folder.resolve(name).resolveSibling(Files.readSymbolicLink(link));
        if (Files.exists(meant)
            && !names.contains(folder.relativize(meant.normalize()).toString())) {
          Path fresh = link.resolveSibling("." + Words.name(link) + ".link");
          Files.deleteIfExists(fresh);
          Files.createSymbolicLink(
              fresh, Disk.parent(link).toRealPath().relativize(meant.toRealPath()));
          Files.move(fresh, link, StandardCopyOption.ATOMIC_MOVE);
        }
      } catch (IOException e) {
        throw Disk.writeFault(link, e);
      }
    }
  }
}
