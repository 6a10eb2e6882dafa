package dev.zdoctor.support;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The checkpoints in testdata/, and copies of them that a test may damage. */
public final class Samples {
  private static final Path ROOT = Path.of("testdata");

  private Samples() {}

  public static Path path(String name) {
    return ROOT.resolve(name);
  }

  /** The weights as the live engine held them. */
  public static Path expected(String name) {
    return ROOT.resolve("expected").resolve(name + ".safetensors");
  }

  public static Path copy(String name, Path target) {
    return copy(path(name), target);
  }

  public static Path copy(Path source, Path target) {
    try (Stream<Path> paths = Files.walk(source)) {
      Files.createDirectories(target.getParent());
      for (Path path : paths.toList()) {
        Files.copy(
            path, target.resolve(source.relativize(path)), StandardCopyOption.COPY_ATTRIBUTES);
      }
      return target;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Every file and folder below, with each file's bytes in hex. */
  public static Map<String, String> contents(Path folder) {
    Map<String, String> contents = new TreeMap<>();
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path path : paths.toList()) {
        contents.put(
            folder.relativize(path).toString(),
            Files.isRegularFile(path)
                ? HexFormat.of().formatHex(Files.readAllBytes(path))
                : "folder");
      }
      return contents;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static void delete(Path folder) {
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(path);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static void flip(Path file, long position) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    bytes[(int) position] ^= 0x10;
    Files.write(file, bytes);
  }

  public static void cut(Path file, long length) throws IOException {
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), (int) length));
  }

  public static void replace(Path file, String text, String replacement) throws IOException {
    String before = Files.readString(file);
    assertThat(before).contains(text);
    Files.writeString(file, before.replace(text, replacement));
  }

  /** Copies each of a folder's samples. */
  public static void copyInto(String name, Path target) {
    Disk.list(path(name)).forEach(sample -> copy(sample, target.resolve(Words.name(sample))));
  }

  /** Gives a folder and all below it one time. */
  public static void age(Path folder, Duration age) throws IOException {
    FileTime time = FileTime.from(Instant.now().minus(age));
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path path : paths.toList()) {
        Files.setLastModifiedTime(path, time);
      }
    }
  }
}
