package dev.zdoctor.finding;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Builds commands that are safe to paste, whatever a path or a tag holds. */
public final class Shell {
  private static final Pattern PLAIN = Pattern.compile("[\\w@%+:,./-][\\w@%+=:,./-]*");

  private Shell() {}

  /** A zdoctor command line. A {@link Path} among the words is never taken for an option. */
  public static String zdoctor(Object... words) {
    return "zdoctor " + command(words);
  }

  public static String command(Object... words) {
    return Arrays.stream(words).map(Shell::word).collect(Collectors.joining(" "));
  }

  /** Whether a terminal could take the character for an instruction, or hide it. */
  public static boolean isUnprintable(int character) {
    int type = Character.getType(character);
    return type == Character.CONTROL
        || type == Character.FORMAT
        || type == Character.SURROGATE
        || type == Character.LINE_SEPARATOR
        || type == Character.PARAGRAPH_SEPARATOR;
  }

  private static String word(Object word) {
    String text = word.toString();
    if (word instanceof Path && (text.isEmpty() || text.startsWith("-"))) {
      text = "./" + text;
    }
    if (PLAIN.matcher(text).matches()) {
      return text;
    }
    if (text.codePoints().noneMatch(Shell::isUnprintable)) {
      return "'" + text.replace("'", "'\\''") + "'";
    }
    return "$'" + HexFormat.of().withPrefix("\\x").formatHex(text.getBytes(UTF_8)) + "'";
  }
}
