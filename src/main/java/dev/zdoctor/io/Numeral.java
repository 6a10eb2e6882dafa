package dev.zdoctor.io;

import java.util.OptionalLong;

/** A JSON number as it was written, so that copying it changes no digit. */
public record Numeral(String text) {
  private static final int LONG_DIGITS = 18;

  /** Empty for a fraction. An integer too long for a long comes back as the nearest one. */
  public OptionalLong whole() {
    boolean negative = text.startsWith("-");
    for (int index = negative ? 1 : 0; index < text.length(); index++) {
      if (!Character.isDigit(text.charAt(index))) {
        return OptionalLong.empty();
      }
    }
    if (text.length() > LONG_DIGITS) {
      return OptionalLong.of(negative ? Long.MIN_VALUE : Long.MAX_VALUE);
    }
    return OptionalLong.of(Long.parseLong(text));
  }

  public double real() {
    return Double.parseDouble(text);
  }

  @Override
  public String toString() {
    return text;
  }
}
