package dev.zdoctor.check.data;

import java.nio.file.Path;
import java.util.Optional;

/** Whether the shards have a copy, and the folder that holds it if that was proved. */
public record CopyResult(Copy copy, Optional<Path> home) {
  public static CopyResult unproved(Copy copy) {
    return new CopyResult(copy, Optional.empty());
  }
}
