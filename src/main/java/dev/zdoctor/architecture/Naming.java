package dev.zdoctor.architecture;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.architecture.blueprint.Rename;
import java.util.ArrayList;
import java.util.List;

/**
 * One way to spell a blueprint's names. transformers 5 has neither flag set in memory, and sets
 * {@code saved} on disk; 4.51 sets both everywhere; 4.52 to 4.57 set {@code former} in memory.
 */
public record Naming(boolean saved, boolean former, Prefix prefix) {

  /** What became of the base prefix, which loaders add or remove as needed. */
  public enum Prefix {
    KEPT,
    REMOVED,
    ADDED
  }

  /** The namings that can differ for a blueprint, the plainest first. */
  static List<Naming> all(Blueprint blueprint, Prefix prefix) {
    List<Naming> namings = new ArrayList<>();
    for (boolean saved : choices(blueprint.spellings().differOnDisk())) {
      for (boolean former : choices(!blueprint.spellings().formerLevels().isEmpty())) {
        namings.add(new Naming(saved, former, prefix));
      }
    }
    return namings;
  }

  /**
   * What {@code save_pretrained} makes of it. A doubled prefix goes, as only 5 would load it, and
   * an absent one is put back, as converters need it.
   */
  public Naming onDisk(Blueprint blueprint, boolean withFormer) {

    return new Naming(true, withFormer, blueprint.hasBase() ? Prefix.KEPT : prefix);
  }

  /** A slot's name. */
  public String spell(Blueprint blueprint, String canonical) {
    String name = withLevels(blueprint, canonical);
    return prefixed(blueprint, saved ? blueprint.spellings().saved(name) : name);
  }

  /** A module path, or a name that no slot has. */
  public String spellByAnalogy(Blueprint blueprint, String canonical) {
    String name = withLevels(blueprint, canonical);
    return prefixed(blueprint, saved ? blueprint.spellings().savedByAnalogy(name) : name);
  }

  private String withLevels(Blueprint blueprint, String name) {
    return former ? Rename.applyAll(blueprint.spellings().formerLevels(), name) : name;
  }

  private String prefixed(Blueprint blueprint, String name) {
    String base = blueprint.basePrefix();
    if (prefix == Prefix.REMOVED && name.startsWith(base)) {
      return name.substring(base.length());
    }
    return prefix == Prefix.ADDED ? base + name : name;
  }

  private static List<Boolean> choices(boolean matters) {
    return matters ? List.of(false, true) : List.of(false);
  }
}
