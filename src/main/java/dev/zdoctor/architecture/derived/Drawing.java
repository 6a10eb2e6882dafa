package dev.zdoctor.architecture.derived;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.architecture.blueprint.Reading;
import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.architecture.blueprint.Slot;
import dev.zdoctor.architecture.blueprint.Spellings;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A blueprint while the rows of one table, and of the tables that it nests, are gathered. */
final class Drawing {
  final Map<String, Slot> slots = new LinkedHashMap<>();
  final Map<String, String> ties = new LinkedHashMap<>();
  final Map<String, Size> stacks = new LinkedHashMap<>();
  final Spellings spellings = new Spellings();
  final List<String> leftovers = new ArrayList<>();
  final List<String> openParts = new ArrayList<>();
  final Map<Blueprint.Trait, Set<String>> traits = new EnumMap<>(Blueprint.Trait.class);
  final Map<String, List<Conversions.Part>> joinings = new LinkedHashMap<>();
  String tokens = "";

  void add(Blueprint.Trait trait, String segments) {
    traits.putIfAbsent(trait, new HashSet<>());
    requireNonNull(traits.get(trait)).add(segments);
  }

  /** Ties and joined tensors can be settled only once every row is known. */
  Blueprint finish(String className, String base, Reading reading) {
    Map<String, String> settled = new LinkedHashMap<>();
    for (String alias : ties.keySet()) {
      // A language model of another type may have another name for its embedding.
      Slot original =
          slots.getOrDefault(
              origin(alias), alias.endsWith("lm_head.weight") ? slots.get(tokens) : null);
      Slot slot = slots.get(alias);
      if (original != null && slot != null && !original.name().equals(alias)) {
        slots.put(alias, slot.withSizes(original.sizes()));
        settled.put(alias, original.name());
      }
    }
    for (Map.Entry<String, List<Conversions.Part>> joining : joinings.entrySet()) {
      slots.put(joining.getKey(), Conversions.joined(joining.getKey(), joining.getValue()));
    }
    List<Blueprint.Stack> counted = new ArrayList<>();
    for (Map.Entry<String, Size> stack : stacks.entrySet()) {
      counted.add(new Blueprint.Stack(stack.getKey(), stack.getValue()));
    }
    return new Blueprint(
        className,
        base + ".",
        reading,
        slots,
        settled,
        Optional.ofNullable(slots.get(tokens)),
        counted,
        spellings,
        leftovers,
        openParts,
        traits);
  }

  private String origin(String alias) {
    Set<String> seen = new HashSet<>();
    String name = alias;
    while (seen.add(name)) {
      name = ties.getOrDefault(name, name);
    }
    return name;
  }
}
