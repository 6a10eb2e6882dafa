package dev.zdoctor.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;

/**
 * Writes the list of a wheel's files and their hashes, at build time, so that the build needs no
 * Python.
 */
public final class WheelRecord {
  private WheelRecord() {}

  /** Takes the RECORD to write, in the dist-info folder of the unpacked wheel. */
  public static void main(String[] arguments) throws IOException, NoSuchAlgorithmException {
    Path record = Path.of(arguments[0]).toAbsolutePath();
    Path wheel = record.resolve("../..").normalize();
    List<String> rows = new ArrayList<>();
    try (Stream<Path> tree = Files.walk(wheel)) {
      for (Path file : tree.filter(Files::isRegularFile).sorted().toList()) {
        byte[] hash = MessageDigest.getInstance("SHA-256").digest(Files.readAllBytes(file));
        rows.add(
            wheel.relativize(file)
                + ",sha256="
                + Base64.getUrlEncoder().withoutPadding().encodeToString(hash)
                + ","
                + Files.size(file));
      }
    }
    rows.add(wheel.relativize(record) + ",,");
    Files.write(record, rows);
  }
}
