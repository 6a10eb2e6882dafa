package dev.zdoctor.cli;

import dev.zdoctor.engine.CppRuntime;
import java.nio.file.Path;

/** Prints the library that the launcher must preload for the user's torch, if there is one. */
public final class Preload {
  private Preload() {}

  /** Takes the value of {@code --libtorch}, which is empty for the active environment. */
  public static void main(String[] arguments) {
    CppRuntime.of(arguments[0].isEmpty() ? null : Path.of(arguments[0]), System.getenv())
        .ifPresent(System.out::println);
  }
}
