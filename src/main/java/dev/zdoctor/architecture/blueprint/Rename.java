package dev.zdoctor.architecture.blueprint;

import java.util.List;

/**
 * Replaces whole segments of the names below a module.
 *
 * @param scope the module, with a trailing dot
 * @param anywhere whether {@code from} may lie deeper than directly below the scope
 */
public record Rename(String scope, String from, String to, boolean anywhere) {

  public String apply(String name) {
    if (!name.startsWith(scope)) {
      return name;
    }
    int start = scope.length();
    if (anywhere && !name.startsWith(from, start)) {
      start = name.indexOf("." + from, start) + 1;
    }
    return start >= scope.length() && name.startsWith(from, start)
        ? name.substring(0, start) + to + name.substring(start + from.length())
        : name;
  }

  public static String applyAll(List<Rename> renames, String original) {
    String name = original;
    for (Rename rename : renames) {
      name = rename.apply(name);
    }
    return name;
  }
}
