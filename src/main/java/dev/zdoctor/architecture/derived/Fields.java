package dev.zdoctor.architecture.derived;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.zdoctor.io.Json;
import dev.zdoctor.io.JsonValue;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A config, or one of its sections, as a table's formulas see it. Paths are written with dots. */
final class Fields {
  private final JsonValue values;
  private final UnaryOperator<String> labels;
  private final boolean from4;

  private Fields(JsonValue values, UnaryOperator<String> labels, boolean from4) {
    this.from4 = from4;
    this.values = values;
    this.labels = labels;
  }

  static Fields of(Map<?, ?> config) {
    return new Fields(
        new JsonValue(config),
        UnaryOperator.identity(),
        new JsonValue(config.get("transformers_version")).text().orElse("").startsWith("4."));
  }

  /** Whether the file says that transformers 4 wrote it. */
  boolean isFrom4() {
    return from4;
  }

  Fields section(String path) {
    return new Fields(get(path), inner -> label(path + "." + inner), from4);
  }

  /**
   * With a section that the file lacks, made of defaults and of those top-level fields that it
   * takes.
   */
  Fields withSection(String name, String defaults, List<String> taken) {
    Map<Object, @Nullable Object> section = new HashMap<>();
    try {
      section.putAll(Json.readObject(defaults.getBytes(UTF_8)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Map<String, String> moved = new HashMap<>();
    for (String field : taken) {
      if (states(field)) {
        section.put(field, get(field).value());
        moved.put(name + "." + field, field);
      }
    }
    Map<Object, @Nullable Object> all = new HashMap<>(values.fields());
    all.put(name, section);
    return new Fields(new JsonValue(all), path -> label(moved.getOrDefault(path, path)), from4);
  }

  Fields without(String field) {
    Map<Object, @Nullable Object> rest = new HashMap<>(values.fields());
    rest.remove(field);
    return new Fields(new JsonValue(rest), labels, from4);
  }

  boolean states(String path) {
    int dot = path.lastIndexOf('.');
    return (dot < 0 ? values : get(path.substring(0, dot)))
        .fields()
        .containsKey(path.substring(dot + 1));
  }

  JsonValue get(String path) {
    JsonValue value = values;
    for (String rest = path; !rest.isEmpty(); rest = Table.after(rest, ".")) {
      value = value.get(Table.before(rest, "."));
    }
    return value;
  }

  /** Where the field is in config.json. */
  String label(String path) {
    return labels.apply(path);
  }
}
