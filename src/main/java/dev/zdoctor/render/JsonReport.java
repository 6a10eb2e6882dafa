package dev.zdoctor.render;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import dev.zdoctor.finding.Facts;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Report;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A report as one line of strict, ASCII-only JSON. */
public final class JsonReport {
  private static final JsonFactory JSON =
      JsonFactory.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

  private JsonReport() {}

  public static String line(Report report) {
    Map<String, Object> object =
        Facts.of(
            "path",
            report.path(),
            "ok",
            report.ok(),
            "shapes",
            report.shapes().id(),
            "findings",
            report.findings().stream().map(finding -> finding(finding, report.folder())).toList(),
            "unchecked",
            report.unchecked());
    object.putAll(report.facts());
    StringWriter line = new StringWriter();
    try (JsonGenerator json = JSON.createGenerator(line)) {
      write(json, object);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return line + "\n";
  }

  private static Map<String, Object> finding(Finding finding, Path folder) {
    return Facts.of(
        "code",
        finding.code().id(),
        "severity",
        finding.severity().id(),
        "message",
        finding.message(),
        "fix",
        finding.fix(),
        "files",
        finding.files().stream()
            .map(
                file ->
                    file.startsWith(folder) && !file.equals(folder)
                        ? folder.relativize(file)
                        : file)
            .toList(),
        "tensors",
        finding.tensors());
  }

  private static void write(JsonGenerator json, @Nullable Object value) throws IOException {
    if (value instanceof Map<?, ?> map) {
      json.writeStartObject();
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        json.writeFieldName(String.valueOf(entry.getKey()));
        write(json, entry.getValue());
      }
      json.writeEndObject();
    } else if (value instanceof Collection<?> items) {
      json.writeStartArray();
      for (Object item : items) {
        write(json, item);
      }
      json.writeEndArray();
    } else {
      json.writeObject(value instanceof Path ? value.toString() : value);
    }
  }
}
