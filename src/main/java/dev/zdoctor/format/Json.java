package dev.zdoctor.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.util.DefaultIndenter;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.core.util.Separators;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.InputFile;
import dev.zdoctor.model.Limits;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** JSON files as Python writes them. */
public final class Json {
  private static final JsonMapper MAPPER =
      JsonMapper.builder()
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build();

  private Json() {}

  /** Reads a file that holds one object; anything else is a fault with the given code. */
  public static ObjectNode readObject(Path file, Code code) {
    if (InputFile.of(file).size() > Limits.JSON_BYTES) {
      throw Fault.limit(file, "bytes of JSON", Limits.JSON_BYTES);
    }
    String problem;
    try (InputStream stream = Files.newInputStream(file)) {
      if (MAPPER.readTree(stream) instanceof ObjectNode object) {
        return object;
      }
      problem = "does not hold a JSON object";
    } catch (JsonProcessingException e) {
      JsonLocation at = e.getLocation();
      problem =
          "is not valid JSON"
              + (at == null ? "" : " at line " + at.getLineNr())
              + ": "
              + e.getOriginalMessage()
                  .replaceAll("(?s) \\((start marker|for \\w+ starting) at .*", "");
    } catch (IOException e) {
      throw Fault.io(file, e);
    }
    throw Fault.about(
        code, file, problem, "Correct the file, or copy it again from where it was saved.");
  }

  /** Indented as transformers indents. */
  public static byte[] write(Object value) {
    DefaultPrettyPrinter printer =
        new DefaultPrettyPrinter(
                Separators.createDefaultInstance()
                    .withObjectFieldValueSpacing(Separators.Spacing.AFTER))
            .withArrayIndenter(DefaultIndenter.SYSTEM_LINEFEED_INSTANCE);
    try {
      return (MAPPER.writer(printer).writeValueAsString(value) + "\n").getBytes(UTF_8);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
