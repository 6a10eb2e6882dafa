package dev.zdoctor.architecture.derived;

import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.io.Numeral;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Python's values as formulas have them: {@link Size}, {@link Real}, booleans, strings, lists, maps
 * and {@link #NONE}. Numbers remember the fields behind them. What Python would refuse is an {@link
 * IllegalArgumentException}.
 */
final class PythonValues {
  static final Object NONE = new Object();

  record Real(double value, List<String> fields) {}

  private PythonValues() {}

  /** From what the JSON reader gives. */
  static Object of(@Nullable Object json, List<String> fields) {
    if (json instanceof Numeral number) {
      OptionalLong whole = number.whole();
      return whole.isPresent()
          ? new Size(whole.getAsLong(), fields, !fields.isEmpty())
          : new Real(number.real(), fields);
    }
    if (json instanceof List<?> items) {
      return items.stream()
          .map(item -> of(item, fields))
          .map(item -> item instanceof Size size ? new Size(size.value(), fields, false) : item)
          .toList();
    }
    if (json instanceof Map<?, ?> object) {
      Map<Object, Object> entries = new LinkedHashMap<>();
      object.forEach((key, value) -> entries.put(key, of(value, fields)));
      return entries;
    }
    return json == null ? NONE : json;
  }

  static boolean isWhole(Object value) {
    return value instanceof Size || value instanceof Boolean;
  }

  static Size size(Object value) {
    return value instanceof Boolean on ? Size.of(on ? 1 : 0) : as(Size.class, value);
  }

  /** A length or a count. */
  static Size extent(Object value) {
    Size size = as(Size.class, value);
    if (size.value() < 0) {
      throw new Unfit("a size is negative", size.fields());
    }
    return size;
  }

  static double real(Object value) {
    return value instanceof Real real ? real.value() : (double) size(value).value();
  }

  /** A list's items, or a map's keys. */
  static List<?> items(Object value) {
    return value instanceof Map<?, ?> map ? List.copyOf(map.keySet()) : as(List.class, value);
  }

  static <T> T as(Class<T> kind, Object value) {
    if (!kind.isInstance(value)) {
      throw new IllegalArgumentException("a field is of another kind than the model needs");
    }
    return kind.cast(value);
  }

  /** How much work it is to go through the value once. */
  static int length(Object value) {
    return value instanceof String text
        ? text.length()
        : value instanceof Map<?, ?> map
            ? map.size()
            : value instanceof List<?> items ? items.size() : 1;
  }

  static boolean isTrue(Object value) {
    return isNumber(value) ? real(value) != 0 : !value.equals(NONE) && length(value) > 0;
  }

  static boolean areEqual(Object left, Object right) {
    if (isNumber(left) && isNumber(right)) {
      return real(left) == real(right);
    }
    if (left instanceof List<?> first && right instanceof List<?> second) {
      return first.size() == second.size()
          && IntStream.range(0, first.size())
              .allMatch(index -> areEqual(first.get(index), second.get(index)));
    }
    return left.equals(right);
  }

  static String text(Object value) {
    return value instanceof Size size ? Long.toString(size.value()) : as(String.class, value);
  }

  static List<String> fields(Object left, Object right) {
    Set<String> both = new LinkedHashSet<>(fields(left));
    both.addAll(fields(right));
    return List.copyOf(both);
  }

  static List<String> fields(Object value) {
    return value instanceof Size size
        ? size.fields()
        : value instanceof Real real ? real.fields() : List.of();
  }

  private static boolean isNumber(Object value) {
    return isWhole(value) || value instanceof Real;
  }
}
