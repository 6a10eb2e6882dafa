package dev.zdoctor.io;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Matches patterns that come from a checkpoint, which must not be able to hang zdoctor. */
public final class BoundedRegex {
  private static final int MOST_STEPS = 1_000_000;
  private static final int MOST_GROUPS = 20;
  private static final int MOST_COUNTED_GROUPS = 2;
  private static final Pattern LARGE_COUNT = Pattern.compile("\\{(\\d*+,)?\\d{3}");

  private BoundedRegex() {}

  /**
   * Throws {@link IllegalArgumentException} if the pattern is malformed or takes too many steps.
   */
  public static boolean matches(String regex, String text) {
    if (LARGE_COUNT.matcher(regex).find()
        || occurrences("){", regex) > MOST_COUNTED_GROUPS
        || occurrences("(", regex) > MOST_GROUPS) {
      throw new IllegalArgumentException(
          "the pattern could repeat for ever without reading a character");
    }
    return matcher(Pattern.compile(regex.replace("(?P<", "(?<")), text).matches();
  }

  /** Its methods throw {@link IllegalArgumentException} after too many steps. */
  public static Matcher matcher(Pattern pattern, String text) {
    return pattern.matcher(new Counted(text));
  }

  private static int occurrences(String part, String text) {
    return text.split(Pattern.quote(part), -1).length - 1;
  }

  private static final class Counted implements CharSequence {
    private final String text;
    private int steps;

    Counted(String text) {
      this.text = text;
    }

    @Override
    public char charAt(int index) {
      if (++steps > MOST_STEPS) {
        throw new IllegalArgumentException("the pattern takes too long");
      }
      return text.charAt(index);
    }

    @Override
    public int length() {
      return text.length();
    }

    @Override
    public CharSequence subSequence(int start, int end) {
      return text.subSequence(start, end);
    }

    @Override
    public String toString() {
      return text;
    }
  }
}
