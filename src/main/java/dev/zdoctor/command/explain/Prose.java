package dev.zdoctor.command.explain;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.util.Locale;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * The start of a text as whole words, for what a person says in a question. The squeezed log will
 * not do: it has "oom" in "too many", and "hang" in "change".
 */
final class Prose {
  /** A question names its trouble early, and a fixed length keeps the cost fixed. */
  static final int LENGTH = 1 << 15;

  private static final Pattern WORD = Pattern.compile("[a-z]++|\\d++|\\p{IsHan}");
  private static final Pattern APOSTROPHE = Pattern.compile("n['’]t\\b");

  private final String words;

  Prose(byte[] start) {
    String text = new String(start, UTF_8).toLowerCase(Locale.ROOT).replace("\\n", " ");
    words =
        WORD.matcher(APOSTROPHE.matcher(text).replaceAll(" not"))
            .results()
            .map(MatchResult::group)
            .collect(joining(" ", " ", " "));
  }

  /** The first run of whole words that an expression matches. */
  Optional<String> find(String expression) {
    return Pattern.compile(" (" + expression + ") ")
        .matcher(words)
        .results()
        .findFirst()
        .map(found -> found.group(1));
  }
}
