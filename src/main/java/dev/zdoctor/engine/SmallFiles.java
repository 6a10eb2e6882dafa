package dev.zdoctor.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Looks at the files that describe a Python environment. One that cannot be read says nothing. */
final class SmallFiles {
  private static final int LONGEST = 1 << 16;

  private SmallFiles() {}

  /** Empty for anything but a short file, such as an interpreter's binary. */
  static String text(Path file) {
    try {
      return Files.isRegularFile(file) && Files.size(file) <= LONGEST
          ? new String(Files.readAllBytes(file), UTF_8).replace("\0", "")
          : "";
    } catch (IOException e) {
      return "";
    }
  }

  static Stream<String> names(Path folder) {
    return Stream.ofNullable(folder.toFile().list()).flatMap(Arrays::stream).sorted();
  }

  /** The first group of each match in the file. */
  static Stream<String> matches(Path file, Pattern pattern) {
    return pattern.matcher(text(file)).results().map(match -> match.group(1));
  }
}
