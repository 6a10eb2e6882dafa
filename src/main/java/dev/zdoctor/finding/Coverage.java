package dev.zdoctor.finding;

import java.util.Locale;

/** How much of a model was held against its config. */
public enum Coverage {
  EXACT,
  PARTIAL,
  NONE;

  public String id() {
    return name().toLowerCase(Locale.ROOT);
  }

  public Coverage weaker(Coverage other) {
    return compareTo(other) >= 0 ? this : other;
  }
}
