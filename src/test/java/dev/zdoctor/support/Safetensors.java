package dev.zdoctor.support;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Reads safetensors files without the code under test. */
public final class Safetensors {
  private Safetensors() {}

  /** A tensor with its bytes in hex. */
  public record Entry(String dtype, String shape, String hex) {
    public ByteBuffer bytes() {
      return ByteBuffer.wrap(HexFormat.of().parseHex(hex)).order(LITTLE_ENDIAN);
    }

    public Entry zeroed() {
      return new Entry(dtype, shape, "0".repeat(hex.length()));
    }

    public float[] floats() {
      float[] values = new float[hex.length() / 8];
      bytes().asFloatBuffer().get(values);
      return values;
    }
  }

  /** One file, or every safetensors file in a folder. */
  public static Map<String, Entry> read(Path path) {
    Map<String, Entry> tensors = new TreeMap<>();
    try (Stream<Path> files = Files.walk(path, 1)) {
      for (Path file : files.filter(each -> each.toString().endsWith(".safetensors")).toList()) {
        byte[] bytes = Files.readAllBytes(file);
        int length = (int) ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN).getLong();
        for (Map.Entry<String, JsonNode> entry :
            Zdoctor.parse(new String(bytes, 8, length, UTF_8)).properties()) {
          JsonNode offsets = entry.getValue().path("data_offsets");
          if (offsets.isArray()) {
            tensors.put(
                entry.getKey(),
                new Entry(
                    entry.getValue().path("dtype").asText(),
                    entry.getValue().path("shape").toString(),
                    HexFormat.of()
                        .formatHex(
                            bytes,
                            8 + length + offsets.get(0).asInt(),
                            8 + length + offsets.get(1).asInt())));
          }
        }
      }
      return tensors;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static void write(Path file, Map<String, Entry> tensors) throws IOException {
    List<String> fields = new ArrayList<>(List.of("\"__metadata__\":{\"format\":\"pt\"}"));
    ByteArrayOutputStream data = new ByteArrayOutputStream();
    tensors.forEach(
        (name, entry) -> {
          int start = data.size();
          data.writeBytes(HexFormat.of().parseHex(entry.hex()));
          fields.add(
              "\"%s\":{\"dtype\":\"%s\",\"shape\":%s,\"data_offsets\":[%d,%d]}"
                  .formatted(name, entry.dtype(), entry.shape(), start, data.size()));
        });
    byte[] header = ("{" + String.join(",", fields) + "}").getBytes(UTF_8);
    Files.write(
        file,
        ByteBuffer.allocate(8 + header.length + data.size())
            .order(LITTLE_ENDIAN)
            .putLong(header.length)
            .put(header)
            .put(data.toByteArray())
            .array());
  }
}
