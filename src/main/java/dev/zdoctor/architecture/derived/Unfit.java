package dev.zdoctor.architecture.derived;

import java.util.List;

/** A number that a formula cannot use: a negative size, or a divisor of 0. */
final class Unfit extends IllegalArgumentException {
  private final transient List<String> fields;

  Unfit(String problem, List<String> fields) {
    super(problem);
    this.fields = fields;
  }

  /** The config fields behind the number. */
  List<String> fields() {
    return fields;
  }
}
