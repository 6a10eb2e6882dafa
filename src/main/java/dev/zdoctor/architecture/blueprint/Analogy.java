package dev.zdoctor.architecture.blueprint;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Spells a name as the known names nearest to it are spelled. */
public final class Analogy {
  private static final Pattern NUMBER = Pattern.compile("(?<=\\.)\\d+(?=\\.)");
  private static final String ANY_NUMBER = "#";

  /** By whole name and by module, with any layer's number. */
  private final Map<String, String> spellings = new HashMap<>();

  public void learn(String expected, String stored) {
    if (NUMBER.matcher(expected).results().count() != NUMBER.matcher(stored).results().count()) {
      return;
    }
    String from = general(expected);
    String to = general(stored);
    for (int end = from.length();
        end > 0 && (end == from.length() || ("." + to).endsWith("." + from.substring(end)));
        end = from.lastIndexOf('.', end - 2) + 1) {
      spellings.putIfAbsent(
          from.substring(0, end), to.substring(0, to.length() - from.length() + end));
    }
  }

  public Optional<String> spell(String name) {
    String general = general(name);
    for (int end = general.length(); end > 0; end = general.lastIndexOf('.', end - 2) + 1) {
      String module = spellings.get(general.substring(0, end));
      if (module != null) {
        String other = module + general.substring(end);
        for (MatchResult number : NUMBER.matcher(name).results().toList()) {
          other = other.replaceFirst(ANY_NUMBER, number.group());
        }
        return Optional.of(other);
      }
    }
    return Optional.empty();
  }

  private static String general(String name) {
    return NUMBER.matcher(name).replaceAll(ANY_NUMBER);
  }
}
