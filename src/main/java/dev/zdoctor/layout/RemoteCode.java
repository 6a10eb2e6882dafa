package dev.zdoctor.layout;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import dev.zdoctor.format.Json;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Finds the Python files that a config's {@code auto_map} needs. They are read as text, and never
 * run.
 */
final class RemoteCode {
  private static final Pattern LOCAL_CLASS = Pattern.compile("(?:.*--)?(\\w+)\\.\\w+");
  private static final Pattern RELATIVE_IMPORT =
      Pattern.compile(
          "(?m)^[ \\t]*(?:from|import)[ \\t]+\\.(?:(\\w+)|[ \\t]+import[ \\t]+([\\w, ]+))");

  private RemoteCode() {}

  static List<Path> namedIn(List<Path> configs, List<Path> folders) {
    Deque<String> pending = new ArrayDeque<>();
    configs.forEach(config -> pending.addAll(modules(config)));
    Map<String, Path> found = new TreeMap<>();
    while (!pending.isEmpty()) {
      String module = pending.pop();
      Optional<Path> file =
          folders.stream()
              .map(folder -> folder.resolve(module + ".py"))
              .filter(Files::isRegularFile)
              .findFirst();
      if (file.isPresent() && found.put(module, file.get()) == null) {
        pending.addAll(imports(file.get()));
      }
    }
    return List.copyOf(found.values());
  }

  private static List<String> modules(Path config) {
    List<JsonNode> classes = new ArrayList<>();
    try {
      Json.readObject(config, Code.BAD_CONFIG)
          .findValues("auto_map")
          .forEach(map -> map.forEach(classes::add));
    } catch (Fault namesNoCode) {
      return List.of();
    }
    // A tokenizer's entry is a pair: the slow class and the fast one.
    return classes.stream()
        .flatMap(entry -> entry.isArray() ? entry.valueStream() : Stream.of(entry))
        .map(entry -> LOCAL_CLASS.matcher(entry.asText()))
        .filter(Matcher::matches)
        .map(matcher -> matcher.group(1))
        .toList();
  }

  private static List<String> imports(Path file) {
    try {
      return RELATIVE_IMPORT
          .matcher(Files.readString(file, ISO_8859_1))
          .results()
          .flatMap(
              match ->
                  Pattern.compile("[, ]+")
                      .splitAsStream(match.group(1) != null ? match.group(1) : match.group(2)))
          .toList();
    } catch (IOException e) {
      throw Fault.io(file, e);
    }
  }
}
