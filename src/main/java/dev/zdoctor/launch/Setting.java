package dev.zdoctor.launch;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A value and where it was set.
 *
 * @param file null for an environment variable
 */
public record Setting(String name, String value, @Nullable Path file) {

  /** The setting as a user would search for it. */
  public String describe() {
    return file == null ? name + "=" + value : name + ": " + value + " in " + file;
  }

  boolean isAuto() {
    return value.equals("auto");
  }
}
