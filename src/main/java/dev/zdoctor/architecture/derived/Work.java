package dev.zdoctor.architecture.derived;

import dev.zdoctor.architecture.blueprint.Reading;
import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.architecture.blueprint.Undescribed;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.io.JsonValue;
import dev.zdoctor.io.Numeral;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** What one blueprint has cost so far, and the fields that could explain a failure. */
final class Work {
  private static final long MOST_STEPS = 20_000_000;
  private static final int MOST_TENSORS = 500_000;
  private static final long LARGEST_SIZE = 1L << 40;
  private static final int DEEPEST_NESTING = 8;

  private final Reading reading;
  private final Map<String, JsonValue> doubtful = new LinkedHashMap<>();
  private long steps;
  private long tensors;

  Work(Reading reading) {
    this.reading = reading;
  }

  Reading reading() {
    return reading;
  }

  void steps(long amount) {
    steps += amount;
    if (steps > MOST_STEPS) {
      throw new Undescribed("its config calls for more work than any real model's");
    }
  }

  /** Charges work to the limit before it is done. */
  void tensors(Size amount) {
    tensors += Math.min(Math.max(0, amount.value()), MOST_TENSORS + 1);
    if (tensors > MOST_TENSORS) {
      String cause =
          amount.fields().isEmpty() ? "" : ", through " + String.join(" and ", amount.fields());
      throw reading.limit("tensors" + cause, MOST_TENSORS);
    }
  }

  void nesting(int depth) {
    if (depth > DEEPEST_NESTING) {
      throw reading.limit("models inside each other", DEEPEST_NESTING);
    }
  }

  /** Takes a field that the config states, with the type that transformers declares for it. */
  void read(String field, String type, JsonValue stated) {
    Object value = stated.value();
    if (type.startsWith("bool")
        && !(value == null || value instanceof Boolean || value instanceof Numeral)) {
      throw wrong(field, stated, "true or false");
    }
    if (type.equals("dict") && value != null && !stated.isObject()) {
      throw wrong(field, stated, "an object");
    }
    long number = stated.whole().orElse(0);
    if (type.startsWith("int")
        && (value != null || type.equals("int"))
        && (number <= 0 || number > LARGEST_SIZE)) {
      doubtful.put(field, stated);
    }
  }

  /**
   * Blames a failed formula on the config only where a field has a value that cannot be right,
   * since the fault may be the table's.
   */
  RuntimeException explain(RuntimeException failure) {
    for (Map.Entry<String, JsonValue> field : doubtful.entrySet()) {
      OptionalLong number = field.getValue().whole();
      if (number.isEmpty()) {
        return wrong(field.getKey(), field.getValue(), "a whole number");
      }
      if (number.getAsLong() > LARGEST_SIZE) {
        return reading.limit("for " + field.getKey(), LARGEST_SIZE);
      }
      if (failure instanceof Unfit unfit && unfit.fields().contains(field.getKey())) {
        return number.getAsLong() < 0
            ? wrong(field.getKey(), field.getValue(), "a number that is not negative")
            : reading.badConfig("describes no possible model: " + field.getKey() + " is 0");
      }
    }
    return new Undescribed(
        "its config does not fit transformers' formulas: " + failure.getMessage());
  }

  private Fault wrong(String field, JsonValue stated, String wanted) {
    Object value = stated.value();
    String found =
        value instanceof Map
            ? "an object"
            : value instanceof List
                ? "a list"
                : value instanceof String text
                    ? '"' + text.substring(0, Math.min(text.length(), 40)) + '"'
                    : String.valueOf(value);
    return reading.badConfig("gives " + field + " as " + found + ", where it needs " + wanted);
  }
}
