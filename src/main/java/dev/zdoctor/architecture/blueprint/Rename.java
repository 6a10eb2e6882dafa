package dev.zdoctor.architecture.blueprint;

import java.util.List;

/**
 * Replaces the start of the names below a module.
 *
 * @param scope the module, with a trailing dot
 */
public record Rename(String scope, String from, String to) {
  public String apply(String name) {
    return name.startsWith(scope) && name.startsWith(from, scope.length())
        ? scope + to + name.substring(scope.length() + from.length())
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
