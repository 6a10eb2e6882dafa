package dev.zdoctor.architecture.derived;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The facts about one model type. docs/adding-a-family.md gives the format. */
record Table(
    Map<String, Default> defaults,
    Map<String, String> lets,
    List<Line> facts,
    Map<String, Line> classes,
    Map<String, List<Line>> parts,
    Map<String, Formula> parsed) {
  private static final Pattern TYPE = Pattern.compile("[\\w.-]{1,100}");
  private static final Map<String, Table> READ = new ConcurrentHashMap<>();

  /** A line's first word and the rest, with the lines that are indented below it. */
  record Line(String word, String rest, List<Line> below) {}

  /** {@code type} is int, bool or dict, with a question mark if null is allowed, or else empty. */
  record Default(String formula, String type) {}

  static Optional<Table> of(String modelType) {
    return Optional.of(modelType)
        .filter(TYPE.asMatchPredicate())
        .map(type -> READ.computeIfAbsent(type, Table::read));
  }

  /** The class that one of transformers' Auto classes builds for this type. */
  Optional<Line> builtBy(String autoClass) {
    for (Line declared : classes.values()) {
      for (Line fact : declared.below()) {
        if (fact.word().equals("auto") && fact.rest().equals(autoClass)) {
          return Optional.of(declared);
        }
      }
    }
    return Optional.empty();
  }

  Formula formula(String text) {
    return parsed.computeIfAbsent(text, FormulaParser::parse);
  }

  private static @Nullable Table read(String type) {
    try (InputStream stream = Table.class.getResourceAsStream(type + ".txt")) {
      return stream == null ? null : parse(new String(stream.readAllBytes(), UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Table parse(String text) {
    Table table =
        new Table(
            new HashMap<>(),
            new HashMap<>(),
            new ArrayList<>(),
            new LinkedHashMap<>(),
            new HashMap<>(),
            new ConcurrentHashMap<>());
    for (Line line : lines(text)) {
      String name = before(line.rest(), " ");
      switch (line.word()) {
        case "default" ->
            table.defaults.put(
                name,
                new Default(before(after(line.rest(), " = "), " ; "), after(line.rest(), " ; ")));
        case "let" -> table.lets.put(name, after(line.rest(), " = "));
        case "class" -> table.classes.put(name, line);
        case "part" -> table.parts.put(name, line.below());
        case "#", "" -> {}
        default -> table.facts.add(line);
      }
    }
    return table;
  }

  private static List<Line> lines(String text) {
    List<Line> top = new ArrayList<>();
    for (String indented : text.split("\n", -1)) {
      String line = indented.stripLeading();
      List<Line> level = top;
      for (int depth = 0; depth < indented.length() - line.length(); depth += 2) {
        level = level.get(level.size() - 1).below();
      }
      level.add(new Line(before(line, " "), after(line, " "), new ArrayList<>()));
    }
    return top;
  }

  /** All of the text if it has no such mark. */
  static String before(String text, String mark) {
    return text.contains(mark) ? text.substring(0, text.indexOf(mark)) : text;
  }

  static String after(String text, String mark) {
    return text.contains(mark) ? text.substring(text.indexOf(mark) + mark.length()) : "";
  }
}
