package dev.zdoctor.check.shape;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A number among a name's segments, and all that precedes it: {@code model.layers.} and 3. */
public record Numbered(String prefix, long index) {
  private static final Pattern INDEX = Pattern.compile("(?<=\\.)\\d{1,9}(?=\\.)");

  /** The outermost first. */
  static List<Numbered> in(String name) {
    List<Numbered> places = new ArrayList<>();
    for (Matcher index = INDEX.matcher(name); index.find(); ) {
      places.add(new Numbered(name.substring(0, index.start()), Long.parseLong(index.group())));
    }
    return places;
  }

  /** The name with its numbers left open, which every layer shares. */
  public static String pattern(String name) {
    return name.replaceAll("(?<![^.])\\d+(?![^.])", "#");
  }
}
