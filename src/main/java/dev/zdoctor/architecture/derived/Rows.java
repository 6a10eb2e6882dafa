package dev.zdoctor.architecture.derived;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.architecture.blueprint.LoadRename;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.architecture.blueprint.Slot;
import dev.zdoctor.architecture.blueprint.Undescribed;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Declares the tensors that a table's rows give for one config. */
final class Rows {
  private record Joining(String name, int place, Slot slot) {}

  private final Evaluator evaluator;
  private final ModuleNode root;
  private final Map<String, Size> counts = new HashMap<>();
  private final Map<String, Slot> slots = new LinkedHashMap<>();
  private final Map<String, String> ties = new LinkedHashMap<>();
  private final Map<String, String> saved = new HashMap<>();
  private final Map<String, Size> stacks = new LinkedHashMap<>();
  private final List<Joining> joinings = new ArrayList<>();
  private String tokens = "";
  private String prefix = "";

  Rows(Evaluator evaluator, ModuleNode root) {
    this.evaluator = evaluator;
    this.root = root;
  }

  void apply(Table.Line fact, Table table) {
    String rest = fact.rest();
    switch (fact.word()) {
      case "require" -> {
        if (!evaluator.holds(Table.before(rest, " ; "))) {
          throw new Undescribed(Table.after(rest, " ; "));
        }
      }
      case "use" -> {
        prefix = Table.after(rest, " ");
        declare(requireNonNull(table.parts().get(Table.before(rest, " "))));
      }
      case "formerly" -> {
        int level = rest.lastIndexOf('.', rest.length() - 2) + 1;
        root.at(rest.substring(0, Math.max(0, level - 1))).formerly("", rest.substring(level));
      }
      case "load" -> root.loadedWith(loadRename(List.of(rest.split(" ; ", -1))));
      case "ignore" -> root.leftovers(Pattern.compile(rest));
      case "pin16" -> root.pinInFp16(rest);
      case "pin" -> root.pinAlways(rest);
      default -> throw new IllegalStateException("a table has the fact " + fact.word());
    }
  }

  /** Ties and joined tensors can be declared only once every row is known. */
  void finish(boolean untieHead) {
    if (untieHead) {
      ties.remove("lm_head.weight");
    }
    for (String alias : List.copyOf(ties.keySet())) {
      String source = origin(alias);
      Slot original = slots.get(source);
      if (original != null && !source.equals(alias)) {
        slots.computeIfPresent(alias, (name, slot) -> slot.withSizes(original.sizes()));
        root.tie(alias, source);
      }
    }
    joinings.stream()
        .sorted(Comparator.comparingInt(Joining::place))
        .collect(
            Collectors.groupingBy(
                Joining::name,
                LinkedHashMap::new,
                Collectors.mapping(Joining::slot, Collectors.toList())))
        .forEach((name, pieces) -> slots.put(name, Slot.joining(name, pieces)));
    slots.values().forEach(slot -> root.declare(slot, slot.name().equals(tokens)));
    stacks.forEach(root::counted);
    saved.forEach(root::savedExactlyAs);
  }

  private String origin(String alias) {
    Set<String> seen = new HashSet<>();
    String name = alias;
    while (seen.add(name)) {
      name = ties.getOrDefault(name, name);
    }
    return name;
  }

  private void declare(List<Table.Line> lines) {
    for (Table.Line line : lines) {
      switch (line.word()) {
        case "for" -> {
          String counter = Table.before(line.rest(), " ");
          Size count = PythonValues.size(evaluator.value(Table.after(line.rest(), " < ")));
          root.charge(count);
          counts.put(counter, count);
          evaluator.repeat(counter, count, () -> declare(line.below()));
        }
        case "if" -> declare(evaluator.holds(line.rest()) ? line.below() : List.of());
        default -> row(List.of((line.word() + " " + line.rest()).split(" ; ", -1)));
      }
    }
  }

  private void row(List<String> cells) {
    if (!marked(cells, "if").stream().allMatch(evaluator::holds)) {
      return;
    }
    List<Size> sizes =
        PythonValues.items(evaluator.value(cells.get(1))).stream()
            .map(size -> PythonValues.as(Size.class, size))
            .toList();
    String name = spelled(cells.get(0));
    Slot slot =
        new Slot(name, sizes, cells.contains("buffer"), cells.contains("optional"), Slot.WHOLE);
    marked(cells, "saved").forEach(other -> saved.put(name, spelled(other)));
    if (marked(cells, "when").stream().allMatch(evaluator::holds)) {
      marked(cells, "tied").forEach(source -> ties.put(name, spelled(source)));
    }
    tokens = cells.contains("tokens") ? name : tokens;
    List<String> joined = marked(cells, "joined");
    if (joined.isEmpty()) {
      slots.put(name, cut(slot, cells));
    } else {
      joinings.add(
          new Joining(
              spelled(Table.after(joined.get(0), " ")),
              Integer.parseInt(Table.before(joined.get(0), " ")),
              slot));
    }
  }

  private Slot cut(Slot slot, List<String> cells) {
    List<String> split = marked(cells, "split").stream().map(this::spelled).toList();
    if (!split.isEmpty()) {
      return slot.savedInEqualParts(split);
    }
    List<String> experts = marked(cells, "experts").stream().map(this::spelled).toList();
    if (experts.isEmpty()) {
      return slot;
    }
    Size count = slot.sizes().get(0);
    root.charge(count);
    List<String> matrices =
        experts.stream()
            .map(pattern -> Table.after(pattern, "*.").replaceFirst("\\.weight$", ""))
            .toList();
    Slot fused = slot.ofExperts(matrices);
    List<Slot> pieces = fused.split();
    for (int index = 0; index < pieces.size(); index++) {
      saved.put(
          pieces.get(index).name(),
          experts
              .get(index % experts.size())
              .replace("*", Integer.toString(index / experts.size())));
    }
    stacks.put(slot.parent(), count);
    stacks.put(Table.before(experts.get(0), "*"), count);
    return fused;
  }

  /** Fills in a name's numbers, and notes the lists that they count through. */
  private String spelled(String template) {
    StringBuilder name = new StringBuilder(prefix);
    String rest = template;
    for (; rest.contains("{"); rest = Table.after(rest, "}")) {
      name.append(Table.before(rest, "{"));
      String formula = Table.before(Table.after(rest, "{"), "}");
      Size count = counts.get(formula);
      if (count != null) {
        stacks.putIfAbsent(name.toString(), count);
      }
      name.append(PythonValues.text(evaluator.value(formula)));
    }
    return name.append(rest).toString();
  }

  private static List<String> marked(List<String> cells, String mark) {
    List<String> found = new ArrayList<>();
    for (String cell : cells.subList(2, cells.size())) {
      if (cell.startsWith(mark) && cell.startsWith(" ", mark.length())) {
        found.add(cell.substring(mark.length() + 1));
      }
    }
    return found;
  }

  private static LoadRename loadRename(List<String> cells) {
    List<String> scopes = cells.stream().skip(2).map(cell -> Table.after(cell, " ")).toList();
    return new LoadRename(
        Pattern.compile(cells.get(0)),
        Table.after(cells.get(1), " "),
        scopes.isEmpty() ? List.of("") : scopes);
  }
}
