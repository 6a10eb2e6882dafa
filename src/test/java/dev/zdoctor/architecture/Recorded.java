package dev.zdoctor.architecture;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.zdoctor.io.Storage;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Stored;
import dev.zdoctor.tensor.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.zip.GZIPInputStream;

/** The names and shapes that transformers gave one config. See testdata/shapes/README.md. */
public record Recorded(JsonNode json) {
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS.mappedFeature());
  private static final List<Recorded> ALL =
      load(Path.of(System.getProperty("zdoctor.shapes", "testdata/shapes/recorded.jsonl.gz")));

  public static List<Recorded> all() {
    return ALL;
  }

  public static Recorded named(String name) {
    return ALL.stream().filter(one -> one.toString().equals(name)).findFirst().orElseThrow();
  }

  /** A tensor whose bytes lie at the start of a storage of its own name. */
  public static Tensor tensor(String name, long... shape) {
    Storage storage =
        Storage.unchecked(Path.of("weights"), name, 0, Shape.of(shape).elements() * 4);
    return new Tensor(
        name, DType.F32, Shape.of(shape), Tensor.Role.TRAINED, Stored.contiguous(storage, 0));
  }

  public static ModelConfig write(Path folder, String config) throws IOException {
    return ModelConfig.read(Files.writeString(folder.resolve("config.json"), config));
  }

  public static Map<String, Shape> shapes(List<Tensor> tensors) {
    return tensors.stream().collect(Collectors.toMap(Tensor::name, Tensor::shape));
  }

  public ModelConfig config(Path folder) throws IOException {
    return write(folder, json.get("config").toString());
  }

  public ModelConfig config(Path folder, Consumer<ObjectNode> edit) throws IOException {
    ObjectNode config = json.get("config").deepCopy();
    edit.accept(config);
    return write(folder, config.toString());
  }

  /** As shards hold the model, with ties as aliases. */
  public List<Tensor> inMemory() {
    Map<String, Tensor> tensors = tensors("in_memory");
    for (JsonNode pair : json.get("tied")) {
      String alias = pair.get(0).asText();
      tensors.put(alias, tensors.get(pair.get(1).asText()).aliasedAs(alias));
    }
    return new ArrayList<>(tensors.values());
  }

  /** Empty for a full-size model, which was never saved. */
  public List<Tensor> onDisk() {
    return new ArrayList<>(tensors("on_disk").values());
  }

  public Set<String> names(String key) {
    Set<String> names = new HashSet<>();
    for (JsonNode item : json.get(key)) {
      (item.isArray() ? item : List.of(item)).forEach(name -> names.add(name.asText()));
    }
    return names;
  }

  public boolean recent() {
    return !json.get("transformers").asText().startsWith("4.");
  }

  @Override
  public String toString() {
    return json.get("case").asText() + (recent() ? ".v5" : ".v4");
  }

  private Map<String, Tensor> tensors(String naming) {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    for (Map.Entry<String, JsonNode> entry : json.path(naming).properties()) {
      tensors.put(
          entry.getKey(),
          tensor(
              entry.getKey(),
              entry.getValue().valueStream().mapToLong(JsonNode::asLong).toArray()));
    }
    return tensors;
  }

  public static List<Recorded> load(Path file) {
    try (InputStream input = new GZIPInputStream(Files.newInputStream(file))) {
      List<Recorded> cases = new ArrayList<>();
      for (String line : new String(input.readAllBytes(), UTF_8).lines().toList()) {
        cases.add(new Recorded(JSON.readTree(line)));
      }
      return List.copyOf(cases);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
