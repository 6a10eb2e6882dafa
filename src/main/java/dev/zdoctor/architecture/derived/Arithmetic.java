package dev.zdoctor.architecture.derived;

import dev.zdoctor.architecture.blueprint.Size;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Python's operators. */
final class Arithmetic {
  private Arithmetic() {}

  static Object apply(String operator, Object left, Object right) {
    return switch (operator) {
      case "==" -> PythonValues.areEqual(left, right);
      case "!=" -> !PythonValues.areEqual(left, right);
      case "<" -> PythonValues.real(left) < PythonValues.real(right);
      case "<=" -> PythonValues.real(left) <= PythonValues.real(right);
      case ">" -> PythonValues.real(left) > PythonValues.real(right);
      case ">=" -> PythonValues.real(left) >= PythonValues.real(right);
      case "in" ->
          right instanceof String text
              ? text.contains(PythonValues.as(String.class, left))
              : PythonValues.items(right).stream()
                  .anyMatch(item -> PythonValues.areEqual(left, item));
      case "[]" -> item(left, right);
      default -> compute(operator, left, right);
    };
  }

  private static Object item(Object owner, Object key) {
    if (owner instanceof Map<?, ?> map) {
      return Optional.<Object>ofNullable(map.get(key))
          .orElseThrow(() -> new IllegalArgumentException("a key is absent"));
    }
    List<?> items = PythonValues.items(owner);
    long index = PythonValues.size(key).value();
    if (index >= items.size() || index < -items.size()) {
      throw new IllegalArgumentException("a list is too short");
    }
    return items.get(Math.floorMod(index, items.size()));
  }

  private static Object compute(String operator, Object left, Object right) {
    if (operator.equals("+") && left instanceof String text) {
      return text + PythonValues.as(String.class, right);
    }
    if (operator.equals("+") && left instanceof List<?> items) {
      return Stream.concat(items.stream(), PythonValues.items(right).stream()).toList();
    }
    if ((operator.startsWith("/") || operator.equals("%")) && PythonValues.real(right) == 0) {
      throw new Unfit("a divisor is 0", PythonValues.fields(right));
    }
    List<String> fields = PythonValues.fields(left, right);
    if (PythonValues.isWhole(left)
        && PythonValues.isWhole(right)
        && !operator.equals("/")
        && !(operator.equals("**") && PythonValues.real(right) < 0)) {
      return new Size(
          whole(operator, PythonValues.size(left).value(), PythonValues.size(right).value()),
          fields,
          false);
    }
    double result = real(operator, PythonValues.real(left), PythonValues.real(right));
    if (!Double.isFinite(result)) {
      throw new ArithmeticException("a number is not finite");
    }
    return new PythonValues.Real(result, fields);
  }

  private static long whole(String operator, long left, long right) {
    return switch (operator) {
      case "+" -> Math.addExact(left, right);
      case "-" -> Math.subtractExact(left, right);
      case "*" -> Math.multiplyExact(left, right);
      case "//" -> Math.floorDiv(left, right);
      case "%" -> Math.floorMod(left, right);
      // Past 64, only the powers of 0, 1 and -1 fit, and those depend on the parity alone.
      case "**" ->
          BigInteger.valueOf(left)
              .pow((int) Math.min(right, Long.SIZE + right % 2))
              .longValueExact();
      default -> throw new IllegalStateException("a table has the operator " + operator);
    };
  }

  private static double real(String operator, double left, double right) {
    return switch (operator) {
      case "+" -> left + right;
      case "-" -> left - right;
      case "*" -> left * right;
      case "/" -> left / right;
      // As Python does it: 1 // 0.1 is 9, though 1 / 0.1 is 10.
      case "//" -> Math.rint((left - real("%", left, right)) / right);
      case "%" -> left % right + (left % right * right < 0 ? right : 0);
      case "**" -> Math.pow(left, right);
      default -> throw new IllegalStateException("a table has the operator " + operator);
    };
  }
}
