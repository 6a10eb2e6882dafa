package dev.zdoctor.io;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.core.util.Separators;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Limits;
import java.io.ByteArrayOutputStream;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * JSON files as Python writes them. It does without Jackson's mapper, whose start takes an eighth
 * of a check.
 */
public final class Json {
  public static final StreamReadConstraints CONSTRAINTS =
      StreamReadConstraints.builder()
          .maxNestingDepth(Limits.JSON_NESTING)
          .maxStringLength(Limits.JSON_BYTES)
          .build();
  private static final JsonFactory JSON =
      JsonFactory.builder()
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
          .streamReadConstraints(CONSTRAINTS)
          .build();
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

  private Json() {}

  /** Reads a file that holds one object; anything else is a fault with the given code. */
  public static ObjectNode readObject(Path file, Code code) {
    return Limits.withinHeap(file, () -> parse(file, code, Json::tree));
  }

  /** Throws as {@link #readObject} does, for any JSON value, and keeps nothing of it. */
  public static void requireValid(Path file, Code code) {
    parse(
        file,
        code,
        parser -> {
          parser.skipChildren();
          return NODES.objectNode();
        });
  }

  private interface Reading {
    JsonNode of(JsonParser parser) throws IOException;
  }

  public static Fault pastLimit(Path file, StreamConstraintsException e) {
    return Fault.about(
        Code.LIMIT_EXCEEDED,
        file,
        "is past a limit on JSON: " + e.getOriginalMessage().replaceAll(", from `.*`", ""),
        "The file is probably damaged. Copy it again from where it was saved.");
  }

  private static ObjectNode parse(Path file, Code code, Reading reading) {
    if (InputFile.of(file).size() > Limits.JSON_BYTES) {
      throw Fault.limit(file, "bytes of JSON", Limits.JSON_BYTES);
    }
    String problem;
    try (InputStream stream = Files.newInputStream(file);
        JsonParser parser = JSON.createParser(stream)) {
      if (parser.nextToken() != null
          && reading.of(parser) instanceof ObjectNode object
          && parser.nextToken() == null) {
        return object;
      }
      problem = "does not hold one JSON object";
    } catch (StreamConstraintsException e) {
      throw pastLimit(file, e);
    } catch (JsonProcessingException e) {
      JsonLocation at = e.getLocation();
      problem =
          "is not valid JSON"
              + (at == null ? "" : " at line " + at.getLineNr())
              + ": "
              + e.getOriginalMessage()
                  .replaceAll("(?s) \\((start marker|for \\w+ starting) at .*", "");
    } catch (CharConversionException e) {
      problem = "is not text";
    } catch (IOException e) {
      throw Fault.io(file, e);
    }
    throw LfsPointer.in(file, code)
        .orElse(
            Fault.about(
                code,
                file,
                problem,
                "Correct the file, or copy it again from where it was saved."));
  }

  private static JsonNode tree(JsonParser parser) throws IOException {
    if (parser.currentToken() == JsonToken.START_OBJECT) {
      ObjectNode object = NODES.objectNode();
      for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
        parser.nextToken();
        object.set(key, tree(parser));
      }
      return object;
    }
    if (parser.currentToken() == JsonToken.START_ARRAY) {
      ArrayNode array = NODES.arrayNode();
      while (parser.nextToken() != JsonToken.END_ARRAY) {
        array.add(tree(parser));
      }
      return array;
    }
    return switch (parser.currentToken()) {
      case VALUE_STRING -> NODES.textNode(parser.getText());
      case VALUE_NUMBER_INT -> NODES.numberNode(parser.getBigIntegerValue());
      case VALUE_NUMBER_FLOAT -> NODES.numberNode(parser.getDoubleValue());
      case VALUE_TRUE, VALUE_FALSE -> NODES.booleanNode(parser.getBooleanValue());
      default -> NODES.nullNode();
    };
  }

  /**
   * The same document from any encoding that Jackson reads, with its numbers as they are written.
   */
  static byte[] inUtf8(Path file) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (JsonParser parser = JSON.createParser(Files.newInputStream(file));
        JsonGenerator json = JSON.createGenerator(bytes).useDefaultPrettyPrinter()) {
      for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
        if (token.isNumeric()) {
          json.writeNumber(parser.getText());
        } else {
          json.copyCurrentEvent(parser);
        }
      }
    } catch (JsonProcessingException | CharConversionException e) {
      throw Fault.about(
          Code.BAD_CONFIG,
          file,
          "is not valid JSON",
          "Correct the file, or copy it again from where it was saved.");
    }
    return bytes.toByteArray();
  }

  /** Maps, lists and plain values, indented. */
  public static byte[] write(Object value) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (JsonGenerator json = JSON.createGenerator(bytes)) {
      write(
          json.setPrettyPrinter(
              new DefaultPrettyPrinter(
                  Separators.createDefaultInstance()
                      .withObjectFieldValueSpacing(Separators.Spacing.AFTER))),
          value);
      json.writeRaw('\n');
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  private static void write(JsonGenerator json, @Nullable Object value) throws IOException {
    if (value instanceof Map<?, ?> map) {
      json.writeStartObject();
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        json.writeFieldName(String.valueOf(entry.getKey()));
        write(json, entry.getValue());
      }
      json.writeEndObject();
    } else if (value instanceof List<?> items) {
      json.writeStartArray();
      for (Object item : items) {
        write(json, item);
      }
      json.writeEndArray();
    } else {
      json.writeObject(value);
    }
  }
}
