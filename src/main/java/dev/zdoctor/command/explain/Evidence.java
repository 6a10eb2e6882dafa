package dev.zdoctor.command.explain;

import dev.zdoctor.finding.Words;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a log shows of one signature: its first sighting, and the tensors that it names. */
final class Evidence {
  private static final int MOST_TENSORS = 5_000;

  private final Set<String> tensors = new LinkedHashSet<>();
  private Scanner.@Nullable Hit first;

  void add(Scanner.Hit hit) {
    if (first == null) {
      first = hit;
    }
    String name = hit.values().getOrDefault(Fragment.NAME, "");
    if (name.contains(".") && tensors.size() < MOST_TENSORS) {
      tensors.add(name);
    }
  }

  boolean wasSeen() {
    return first != null;
  }

  List<String> tensors() {
    return List.copyOf(tensors);
  }

  String describe() {
    return first == null
        ? ""
        : "Line "
            + Words.number(first.line())
            + " says \""
            + first.quote().get()
            + "\"."
            + (tensors.size() > 1 ? " The log names " + Words.examples(tensors) + "." : "");
  }
}
