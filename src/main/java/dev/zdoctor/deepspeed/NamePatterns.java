package dev.zdoctor.deepspeed;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Limits;
import dev.zdoctor.io.BoundedRegex;
import dev.zdoctor.pickle.Value;
import dev.zdoctor.tensor.Wrappers;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A list of Python regular expressions, each matched from the start of a tensor's name. */
final class NamePatterns {
  private static final Pattern ONE_NAME = Pattern.compile("\\^((?:\\w|\\\\\\W)++)\\$");

  private static final int MOST_CHOICES = 12;

  private final Path file;

  /** AutoTP has a pattern for each tensor, and trying them all would take quadratic time. */
  private final Map<String, String> exact = new HashMap<>();

  private final List<Pattern> general = new ArrayList<>();

  /** Throws {@link PatternSyntaxException} for what only Python reads. */
  NamePatterns(Path file, Collection<String> patterns) {
    this.file = file;
    for (String pattern : patterns) {
      Matcher name = ONE_NAME.matcher(pattern);
      if (name.matches()) {
        exact.put(Wrappers.stripInner(name.group(1).replace("\\", "")), pattern);
      } else {
        general.add(compile(pattern));
        Limits.require(file, general.size(), "patterns in a list", Limits.NAME_PATTERNS);
      }
    }
  }

  static NamePatterns of(Value list) {
    return new NamePatterns(list.file(), list.items().stream().map(Value::asText).toList());
  }

  Optional<String> matching(String name) {
    return Optional.ofNullable(exact.get(Wrappers.stripInner(name)))
        .or(
            () ->
                general.stream()
                    .filter(pattern -> startsWith(pattern, name))
                    .map(Pattern::pattern)
                    .findFirst());
  }

  boolean has(String name) {
    return matching(name).isPresent();
  }

  boolean isEmpty() {
    return exact.isEmpty() && general.isEmpty();
  }

  boolean namesEachTensor() {
    return general.isEmpty();
  }

  /** Counts and choices can repeat without reading a character, where no step is counted. */
  private Pattern compile(String pattern) {
    Limits.require(file, pattern.length(), "characters in a name", Limits.NAME_CHARACTERS);
    if (pattern.indexOf('{') >= 0
        || pattern.chars().filter(each -> "|?*+".indexOf(each) >= 0).count() > MOST_CHOICES) {
      throw endless(pattern);
    }
    return Pattern.compile(pattern);
  }

  private boolean startsWith(Pattern pattern, String name) {
    try {
      return BoundedRegex.matcher(pattern, name).lookingAt();
    } catch (IllegalArgumentException | StackOverflowError e) {
      throw endless(pattern.pattern());
    }
  }

  private Fault endless(String pattern) {
    return Fault.about(
        Code.LIMIT_EXCEEDED,
        file,
        "has the pattern " + pattern + " in universal_checkpoint_info, which may never finish",
        Layout.USE_DEEPSPEED);
  }
}
