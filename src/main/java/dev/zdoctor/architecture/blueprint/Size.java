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

  public Size times(Size other) {
    return with(other, Math.multiplyExact(value, other.value));
  }

  public Size times(long factor) {
    return times(of(factor));
  }

  public Size plus(Size other) {
    return with(other, Math.addExact(value, other.value));
  }

  public Size plus(long amount) {
    return plus(of(amount));
  }

  /** Rounds down, as Python's {@code //} does. */
  public Size over(Size other) {
    if (other.value == 0) {
      throw new ArithmeticException(String.join(" or ", other.fields) + " is 0");
    }
    return with(other, value / other.value);
  }

  public Size over(long divisor) {
    return over(of(divisor));
  }

  public boolean divides(long number) {
    return of(number).over(this).value * value == number;
  }

  public Size squared() {
    return times(this);
  }

  /** Python's {@code int(size * factor)}. */
  public Size scaled(double factor, String field) {
    return with(new Size(0, List.of(field), false), (long) ((double) value * factor));
  }

  private Size with(Size other, long result) {
    Set<String> both = new LinkedHashSet<>(fields);
    both.addAll(other.fields);
    return new Size(result, List.copyOf(both), false);
  }
}
