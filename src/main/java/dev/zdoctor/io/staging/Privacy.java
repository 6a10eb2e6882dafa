package dev.zdoctor.io.staging;

import dev.zdoctor.finding.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Collection;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** The permissions that some input withholds from others, and that what is made of it must too. */
public record Privacy(Set<PosixFilePermission> withheld) {
  private static final Map<PosixFilePermission, Set<PosixFilePermission>> FOLLOW_READING =
      Map.of(
          PosixFilePermission.GROUP_READ, PosixFilePermissions.fromString("---rwx---"),
          PosixFilePermission.OTHERS_READ, PosixFilePermissions.fromString("------rwx"));

  public static Privacy of(Collection<Path> inputs) {
    Set<PosixFilePermission> withheld = EnumSet.noneOf(PosixFilePermission.class);
    for (Path input : inputs) {
      try {
        Set<PosixFilePermission> granted = Files.getPosixFilePermissions(input);
        FOLLOW_READING.forEach(
            (reading, all) -> withheld.addAll(granted.contains(reading) ? Set.of() : all));
      } catch (IOException e) {
        throw Fault.io(input, e);
      }
    }
    return new Privacy(withheld);
  }

  public void applyTo(Path output) {
    if (withheld.isEmpty()) {
      return;
    }
    try {
      Set<PosixFilePermission> granted = new HashSet<>(Files.getPosixFilePermissions(output));
      if (granted.removeAll(withheld)) {
        Files.setPosixFilePermissions(output, granted);
      }
    } catch (IOException noModes) {
      // Mounts of object stores and Windows shares give every file one mode, and refuse another.
    }
  }
}
