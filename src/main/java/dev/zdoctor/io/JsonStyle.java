package dev.zdoctor.io;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.PrettyPrinter;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.core.util.DefaultIndenter;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.core.util.Separators;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes maps, collections, paths and plain values as JSON that ends in a line break. */
public enum JsonStyle {
  /** One line of ASCII. */
  LINE,
  /** UTF-8, with a line for each field. */
  INDENTED,
  /** As transformers writes a config: ASCII, with a line for each field and item. */
  CONFIG;

  private static final JsonFactory JSON = new JsonFactory();

  public byte[] write(Object value) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (JsonGenerator json = JSON.createGenerator(bytes)) {
      json.configure(JsonWriteFeature.ESCAPE_NON_ASCII.mappedFeature(), this != INDENTED);
      json.setPrettyPrinter(printer());
      write(json, value);
      json.writeRaw('\n');
    } catch (IOException impossible) {
      throw new UncheckedIOException(impossible);
    }
    return bytes.toByteArray();
  }

  private @Nullable PrettyPrinter printer() {
    if (this == LINE) {
      return null;
    }
    Separators spaced =
        Separators.createDefaultInstance().withObjectFieldValueSpacing(Separators.Spacing.AFTER);
    DefaultIndenter indenter = new DefaultIndenter("  ", "\n");
    return this == INDENTED
        ? new DefaultPrettyPrinter(spaced)
        : new DefaultPrettyPrinter(spaced.withObjectEmptySeparator("").withArrayEmptySeparator(""))
            .withObjectIndenter(indenter)
            .withArrayIndenter(indenter);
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
    } else if (value instanceof Numeral number) {
      json.writeNumber(number.text());
    } else {
      json.writeObject(value instanceof Path ? value.toString() : value);
    }
  }
}
