package dev.zdoctor.architecture.blueprint;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A rename that transformers applies to names on loading or saving.
 *
 * @param scopes the prefixes under which it applies, of which the first that fits is taken
 */
public record PatternRename(Pattern pattern, String replacement, List<String> scopes) {
  static String applyAll(List<PatternRename> renames, String original) {
    String name = original;
    for (PatternRename rename : renames) {
      name = rename.apply(name);
    }
    return name;
  }

  private String apply(String name) {
    String scope = scopes.stream().filter(name::startsWith).findFirst().orElse(null);
    if (scope == null) {
      return name;
    }
    String inner = name.substring(scope.length());
    Matcher found = pattern.matcher(inner);
    if (!found.find()) {
      return name;
    }
    String other =
        replacement.contains("\\1")
            ? replacement.replace("\\1", String.valueOf(found.group(1)))
            : replacement;
    return scope + inner.substring(0, found.start()) + other + inner.substring(found.end());
  }
}
