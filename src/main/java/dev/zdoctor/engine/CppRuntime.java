package dev.zdoctor.engine;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The C++ runtime that the user's torch brings. The launcher must preload it, since a
 * distribution's Java would load its own, older one first.
 */
public final class CppRuntime {
  private CppRuntime() {}

  public static Optional<Path> of(@Nullable Path named, Map<String, String> environment) {
    return TorchSearch.find(named, environment).flatMap(Libtorch::ownCppRuntime);
  }
}
