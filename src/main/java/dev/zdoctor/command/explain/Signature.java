package dev.zdoctor.command.explain;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One entry of signatures.yaml, whose first lines say what each field means. */
record Signature(
    String id,
    Blame fault,
    String cause,
    String fix,
    List<String> when,
    @Nullable Mismatch mismatch,
    @Nullable Pattern naming,
    List<String> unless,
    List<String> replaces,
    boolean fallback,
    Map<Observation, String> settled) {

  Signature {
    Objects.requireNonNull(fault, id);
    Objects.requireNonNull(cause, id);
    Objects.requireNonNull(fix, id);
    when = Objects.requireNonNullElse(when, List.of());
    unless = Objects.requireNonNullElse(unless, List.of());
    replaces = Objects.requireNonNullElse(replaces, List.of());
    settled = Objects.requireNonNullElse(settled, Map.of());
  }

  /** Whether a match counts, given the names that it captured. */
  boolean accepts(Map<String, String> values) {
    if (naming == null) {
      return true;
    }
    String list = values.get("names");
    List<String> names =
        list == null ? List.of(values.getOrDefault(Fragment.NAME, "")) : List.of(list.split(","));
    return names.stream().anyMatch(naming.asPredicate());
  }
}
