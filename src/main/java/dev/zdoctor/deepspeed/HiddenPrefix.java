package dev.zdoctor.deepspeed;

import dev.zdoctor.pickle.Value;
import dev.zdoctor.tensor.Wrappers;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * What DeepSpeed's lists have before some names and the state dict has not. TRL's value-head model,
 * for one, saves its language model's names as that model would.
 */
record HiddenPrefix(String prefix) {
  private static final int DEEPEST = 4;

  /**
   * It counts only if it leads every listed name that has it to an entry which no listed name has.
   */
  static HiddenPrefix of(Value root, Predicate<String> entries) {
    Set<String> listed = new HashSet<>();
    List<String> lost = new ArrayList<>();
    for (Value group : root.get("param_shapes").items()) {
      note(group, entries, listed, lost);
    }
    note(root.get("frozen_param_shapes"), entries, listed, lost);
    String first = lost.isEmpty() ? "" : lost.get(0);
    for (int end = first.indexOf('.') + 1, depth = 0;
        end > 0 && depth < DEEPEST;
        end = first.indexOf('.', end) + 1, depth++) {
      String prefix = first.substring(0, end);
      if (listed.stream()
          .filter(name -> name.startsWith(prefix))
          .map(name -> name.substring(prefix.length()))
          .allMatch(
              name ->
                  entries.test(name) && !entries.test(prefix + name) && !listed.contains(name))) {
        return new HiddenPrefix(prefix);
      }
    }
    return new HiddenPrefix("");
  }

  /** A listed name as the state dict has it, without wrappers. */
  String entryOf(String listed) {
    String name = Wrappers.stripInner(listed);
    return name.startsWith(prefix) ? name.substring(prefix.length()) : name;
  }

  private static void note(
      Value shapes, Predicate<String> entries, Set<String> listed, List<String> lost) {
    for (String wrapped : shapes.entries().keySet()) {
      String name = Wrappers.stripInner(wrapped);
      listed.add(name);
      if (!entries.test(name)) {
        lost.add(name);
      }
    }
  }
}
