package dev.zdoctor.architecture.blueprint;

import dev.zdoctor.finding.Fault;
import dev.zdoctor.io.Numeral;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * A config, or one of its sections, over a family's defaults. As in Python, a field that is absent
 * takes its default and one that is null does not. A value of the wrong type is a fault.
 */
public final class Settings {
  private static final long MAX_SIZE = 1L << 40;

  private final Reading reading;
  private final String path;
  private final Map<?, ?> values;
  private final Map<String, Object> defaults;
  private final Map<String, String> aliases;

  public Settings(Reading reading, Map<?, ?> values) {
    this(reading, "", values, Map.of(), Map.of());
  }

  private Settings(
      Reading reading,
      String path,
      Map<?, ?> values,
      Map<String, Object> defaults,
      Map<String, String> aliases) {
    this.reading = reading;
    this.path = path;
    this.values = values;
    this.defaults = defaults;
    this.aliases = aliases;
  }

  /**
   * Adds defaults, written as {@code "hidden_size=768 use_bias=true"}; earlier ones win. In {@code
   * "hidden_size|n_embd=768"} a config may use either key, and the first wins.
   */
  public Settings withDefaults(String text) {
    Map<String, Object> moreDefaults = new HashMap<>(defaults);
    Map<String, String> moreAliases = new HashMap<>(aliases);
    for (String entry : text.strip().replace('\n', ' ').split(" ", -1)) {
      int equals = entry.indexOf('=');
      String key = equals < 0 ? entry : entry.substring(0, equals);
      int bar = key.indexOf('|');
      if (bar >= 0) {
        moreAliases.put(key.substring(0, bar), key.substring(bar + 1));
        key = key.substring(0, bar);
      }
      if (equals >= 0) {
        moreDefaults.putIfAbsent(key, literal(entry.substring(equals + 1)));
      }
    }
    return new Settings(reading, path, values, moreDefaults, moreAliases);
  }

  /** A nested config, which is empty when it is absent or null. */
  public Settings section(String key) {
    Object value = get(key);
    if (value != null && !(value instanceof Map)) {
      throw wrong(key, "an object");
    }
    Map<?, ?> nested = value == null ? Map.of() : (Map<?, ?>) value;
    return new Settings(reading, field(key) + ".", nested, Map.of(), Map.of());
  }

  /** Whether the field has a value other than null, by default or not. */
  public boolean has(String key) {
    return get(key) != null;
  }

  /** Whether the file itself mentions the field. */
  public boolean states(String key) {
    return values.containsKey(spelling(key));
  }

  public Size size(String key) {
    long value = integer(key);
    if (value < 0) {
      throw wrong(key, "a number that is not negative");
    }
    if (value > MAX_SIZE) {
      throw reading.limit("for " + field(key), MAX_SIZE);
    }
    return new Size(value, List.of(field(key)), true);
  }

  public Size size(String key, Size whenNull) {
    return has(key) ? size(key) : whenNull;
  }

  /** A whole number that may be negative. */
  public long integer(String key) {
    return whole(key, get(key), "a whole number");
  }

  /** The size times a field that may be a fraction. */
  public Size scaled(Size size, String key) {
    if (get(key) instanceof Numeral factor && factor.real() >= 0 && factor.real() < MAX_SIZE) {
      return size.scaled(factor.real(), field(key));
    }
    throw wrong(key, "a number that is not negative");
  }

  /** A switch, which is off when it is null or has no default. */
  public boolean flag(String key) {
    Object value = get(key);
    if (value instanceof Numeral number) {
      return reading.note(field(key), number.real() != 0);
    }
    if (value != null && !(value instanceof Boolean)) {
      throw wrong(key, "true or false");
    }
    return reading.note(field(key), value instanceof Boolean on && on);
  }

  /** A string, which is empty when it is null or has no default. */
  public String text(String key) {
    Object value = get(key);
    if (value != null && !(value instanceof String)) {
      throw wrong(key, "a string");
    }
    return value == null ? "" : (String) value;
  }

  public boolean isNumber(String key) {
    return get(key) instanceof Numeral;
  }

  /** The items of a list or the keys of an object. A lone value is a list of one. */
  public List<?> items(String key) {
    Object value = get(key);
    if (value instanceof Map<?, ?> map) {
      return List.copyOf(map.keySet());
    }
    return value instanceof List<?> list ? list : value == null ? List.of() : List.of(value);
  }

  public Size length(String key) {
    return new Size(items(key).size(), List.of(field(key)), false);
  }

  public List<Size> sizes(String key) {
    List<Size> sizes = new ArrayList<>();
    for (Object item : items(key)) {
      sizes.add(new Size(whole(key, item, "whole numbers"), List.of(field(key)), false));
    }
    return sizes;
  }

  public boolean lists(String key, long number) {
    return items(key).contains(new Numeral(Long.toString(number)));
  }

  /** Whether to build what transformers 4 would. Ask only where its shapes or ties differ. */
  public boolean legacy() {
    return reading.legacy();
  }

  public Fault wrong(String key, String wanted) {
    Object value = get(key);
    String found =
        value instanceof Map
            ? "an object"
            : value instanceof List
                ? "a list"
                : value instanceof String text
                    ? '"' + text.substring(0, Math.min(text.length(), 40)) + '"'
                    : String.valueOf(value);
    return reading.badConfig("gives " + field(key) + " as " + found + ", where it needs " + wanted);
  }

  private long whole(String key, @Nullable Object value, String wanted) {
    OptionalLong whole = value instanceof Numeral number ? number.whole() : OptionalLong.empty();
    if (whole.isEmpty()) {
      throw wrong(key, wanted);
    }
    return whole.getAsLong();
  }

  private @Nullable Object get(String key) {
    return states(key) ? values.get(spelling(key)) : defaults.get(key);
  }

  private String field(String key) {
    return path + spelling(key);
  }

  private String spelling(String key) {
    String alias = aliases.get(key);
    return alias != null && values.get(key) == null && values.containsKey(alias) ? alias : key;
  }

  private static Object literal(String text) {
    if (text.contains(",")) {
      return Arrays.stream(text.split(",", -1)).map(Settings::literal).toList();
    }
    if (text.equals("true") || text.equals("false")) {
      return Boolean.valueOf(text);
    }
    return Character.isLetter(text.charAt(0)) ? text : new Numeral(text);
  }
}
