package dev.zdoctor.engine;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where chunks are worked on: {@code cpu}, {@code cuda} or {@code cuda:N}. */
public record Processor(boolean cuda, int index) {
  public static final Processor CPU = new Processor(false, 0);
  private static final Pattern CUDA = Pattern.compile("cuda(?::(\\d{1,4}))?");

  /** Throws {@link IllegalArgumentException} for anything else. */
  public static Processor parse(String text) {
    String name = text.toLowerCase(Locale.ROOT);
    if (name.equals("cpu")) {
      return CPU;
    }
    Matcher matcher = CUDA.matcher(name);
    if (!matcher.matches()) {
      throw new IllegalArgumentException("use cpu, cuda or cuda:N");
    }
    return new Processor(true, matcher.group(1) == null ? 0 : Integer.parseInt(matcher.group(1)));
  }

  @Override
  public String toString() {
    return cuda ? "cuda:" + index : "cpu";
  }
}
