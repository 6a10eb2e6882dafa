package dev.zdoctor.architecture.derived;

import dev.zdoctor.architecture.blueprint.Size;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.DoubleUnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * The functions that formulas may call. scripts/derive/evaluation.py says what each is in Python.
 */
final class Functions {
  private Functions() {}

  static Object apply(String name, List<Object> all) {
    if (name.equals("list")) {
      return all;
    }
    if (name.equals("dict")) {
      return IntStream.range(0, all.size() / 2)
          .boxed()
          .collect(Collectors.toMap(pair -> all.get(2 * pair), pair -> all.get(2 * pair + 1)));
    }
    Object first = all.get(0);
    return switch (name) {
      case "not" -> !PythonValues.isTrue(first);
      case "is_int" -> PythonValues.isWhole(first);
      case "is_float" -> first instanceof PythonValues.Real;
      case "is_bool" -> first instanceof Boolean;
      case "is_str" -> first instanceof String;
      case "is_list" -> first instanceof List;
      case "is_dict" -> first instanceof Map;
      case "int" -> rounded(first, value -> value < 0 ? Math.ceil(value) : Math.floor(value));
      case "ceil" -> rounded(first, Math::ceil);
      case "floor" -> rounded(first, Math::floor);
      case "round" -> rounded(first, Math::rint);
      case "float" -> real(first, value -> value);
      case "sqrt" -> real(first, Math::sqrt);
      case "log2" ->
          real(
              first,
              value ->
                  Math.getExponent(value)
                      + Math.log(value / Math.scalb(1.0, Math.getExponent(value))) / Math.log(2));
      case "min", "max" ->
          extreme(
              name.equals("min") ? "<" : ">", all.size() == 1 ? PythonValues.items(first) : all);
      case "sum" -> total("+", 0, first);
      case "prod" -> total("*", 1, first);
      case "len" -> length(first);
      case "side" -> first instanceof List ? Arithmetic.apply("[]", first, all.get(1)) : first;
      case "at_layer" -> atLayer(first, PythonValues.size(all.get(1)).value());
      case "shape" -> shape(first);
      case "slice" -> slice(PythonValues.items(first), all.get(1), all.get(2), all.get(3));
      case "flatten" ->
          PythonValues.items(first).stream()
              .flatMap(items -> PythonValues.items(items).stream())
              .toList();
      case "set" ->
          PythonValues.items(first).stream()
              .map(item -> item instanceof Size size ? Size.of(size.value()) : item)
              .distinct()
              .toList();
      case "index" -> position(PythonValues.items(first), all.get(1));
      case "str" -> PythonValues.text(first);
      case "lower" -> PythonValues.text(first).toLowerCase(Locale.ROOT);
      case "strip" -> PythonValues.text(first).strip();
      case "split" ->
          List.of(PythonValues.text(first).split(Pattern.quote(PythonValues.text(all.get(1))), -1));
      default -> Arithmetic.apply(name, first, all.get(1));
    };
  }

  private static Object rounded(Object number, DoubleUnaryOperator rule) {
    if (PythonValues.isWhole(number)) {
      return PythonValues.size(number);
    }
    double value = rule.applyAsDouble(PythonValues.real(number));
    if (!(Math.abs(value) < Long.MAX_VALUE / 2.0)) {
      throw new ArithmeticException("a number is too large");
    }
    return new Size((long) value, PythonValues.fields(number), false);
  }

  private static Object real(Object number, DoubleUnaryOperator function) {
    return new PythonValues.Real(
        function.applyAsDouble(PythonValues.real(number)), PythonValues.fields(number));
  }

  private static Object extreme(String beats, List<?> items) {
    Object best = Arithmetic.apply("[]", items, Size.of(0));
    for (Object item : items) {
      best = PythonValues.isTrue(Arithmetic.apply(beats, item, best)) ? item : best;
    }
    return best;
  }

  private static Object total(String operator, long start, Object items) {
    Object total = Size.of(start);
    for (Object item : PythonValues.items(items)) {
      total =
          Arithmetic.apply(
              operator,
              total,
              PythonValues.isWhole(item) ? item : PythonValues.as(PythonValues.Real.class, item));
    }
    return total;
  }

  private static Size length(Object value) {
    List<?> items = PythonValues.items(value);
    return new Size(
        items.size(), items.isEmpty() ? List.of() : PythonValues.fields(items.get(0)), false);
  }

  private static Object shape(Object value) {
    return value instanceof List
        ? Arithmetic.apply(
            "+", List.of(length(value)), shape(Arithmetic.apply("[]", value, Size.of(0))))
        : List.of();
  }

  private static Size position(List<?> items, Object item) {
    return Size.of(
        IntStream.range(0, items.size())
            .filter(index -> PythonValues.areEqual(items.get(index), item))
            .findFirst()
            .orElseThrow(() -> new IllegalArgumentException("a list lacks an item")));
  }

  private static List<?> slice(List<?> items, Object start, Object stop, Object stride) {
    int step =
        stride.equals(PythonValues.NONE) ? 1 : Math.toIntExact(PythonValues.size(stride).value());
    if (step == 0) {
      throw new IllegalArgumentException("a step is 0");
    }
    long lowest = step > 0 ? 0 : -1;
    long highest = lowest + items.size();
    long from =
        start.equals(PythonValues.NONE)
            ? (step > 0 ? lowest : highest)
            : bound(start, items, lowest);
    long to =
        stop.equals(PythonValues.NONE) ? (step > 0 ? highest : lowest) : bound(stop, items, lowest);
    return LongStream.iterate(
            from, index -> step > 0 ? index < to : index > to, index -> index + step)
        .mapToObj(index -> items.get((int) index))
        .toList();
  }

  private static long bound(Object given, List<?> items, long lowest) {
    long index = PythonValues.size(given).value();
    return Math.max(
        lowest, Math.min(lowest + items.size(), index < 0 ? index + items.size() : index));
  }

  /** A layer's own fields, from an object with numbers as keys, or from a list of such pairs. */
  private static Object atLayer(Object table, long layer) {
    for (Object entry : table.equals(PythonValues.NONE) ? List.of() : PythonValues.items(table)) {
      Object key = entry instanceof List ? Arithmetic.apply("[]", entry, Size.of(0)) : entry;
      if (Long.parseLong(PythonValues.text(key)) == layer) {
        return entry instanceof List<?>
            ? Arithmetic.apply("[]", entry, Size.of(1))
            : Arithmetic.apply("[]", table, key);
      }
    }
    return Map.of();
  }
}
