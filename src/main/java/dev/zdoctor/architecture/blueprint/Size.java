package dev.zdoctor.architecture.blueprint;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * A number derived from a config, which remembers where it came from.
 *
 * @param fields the config fields behind it, as paths such as {@code text_config.hidden_size}
 * @param verbatim whether it is the value of its one field, unchanged
 */
public record Size(long value, List<String> fields, boolean verbatim) {
  public static Size of(long constant) {
    return new Size(constant, List.of(), false);
  }

  /** Another number that follows from this one. */
  public Size giving(long other) {
    return other == value ? this : new Size(other, fields, false);
  }

  public Size plus(Size other) {
    Set<String> both = new LinkedHashSet<>(fields);
    both.addAll(other.fields);
    return new Size(Math.addExact(value, other.value), List.copyOf(both), false);
  }
}
