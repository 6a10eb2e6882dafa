package dev.zdoctor.fuzz;

import dev.zdoctor.support.Samples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A temporary folder for a property, since jqwik has no {@code @TempDir}. */
record Scratch(Path folder) implements AutoCloseable {
  static Scratch create() throws IOException {
    return new Scratch(Files.createTempDirectory("zdoctor-fuzz"));
  }

  /** Keeps an input that failed, and says where. */
  static AssertionError failure(Path input, Throwable cause) throws IOException {
    Path kept = Files.createTempDirectory(Files.createDirectories(Path.of("target/fuzz")), "");
    Samples.copy(input, kept.resolve(input.getFileName()));
    Files.writeString(kept.resolve("failure.txt"), cause + "\n");
    return new AssertionError("The input is in " + kept, cause);
  }

  @Override
  public void close() {
    Samples.delete(folder);
  }
}
