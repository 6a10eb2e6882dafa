package dev.zdoctor.support;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.everit.json.schema.Schema;
import org.everit.json.schema.ValidationException;
import org.everit.json.schema.loader.SchemaLoader;
import org.json.JSONObject;

/**
 * The published schema of a report, made strict so that a key which it does not describe fails too.
 */
public final class ReportSchema {
  private static final Schema SCHEMA = load();

  private ReportSchema() {}

  public static void validate(String line) {
    try {
      SCHEMA.validate(new JSONObject(line));
    } catch (ValidationException e) {
      throw new AssertionError(e.getAllMessages() + " in " + line, e);
    }
  }

  private static Schema load() {
    try {
      return SchemaLoader.load(
          new JSONObject(Files.readString(Path.of("docs/report.schema.json")))
              .put("additionalProperties", false));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
