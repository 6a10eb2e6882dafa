package dev.zdoctor.engine;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Remembers that one libtorch passed the self-test with this build of zdoctor, which saves seconds
 * at each start.
 */
record SelfTestStamp(Path file, String text) {
  static SelfTestStamp of(Path file, Libtorch libtorch) {
    return new SelfTestStamp(
        file,
        Stream.of(
                libtorch.file("c10"),
                libtorch.file("torch_cpu"),
                file.resolveSibling("zdoctor.jar"))
            .map(Path::toFile)
            .map(SelfTestStamp::line)
            .collect(Collectors.joining()));
  }

  private static String line(File file) {
    return file.length() + " " + file.lastModified() + " " + file + "\n";
  }

  boolean isWritten() {
    return SmallFiles.text(file).equals(text);
  }

  /** Replaces the file, since an installer may have linked it to its cache. */
  void write() {
    try {
      Files.deleteIfExists(file);
      Files.writeString(file, text);
    } catch (IOException readOnly) {
      // The self-test runs again the next time.
    }
  }
}
