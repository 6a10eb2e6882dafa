package dev.zdoctor.architecture.blueprint;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The names that a model's tensors have besides those of transformers 5 in memory. */
public final class Spellings {
  private final Map<String, String> saved = new LinkedHashMap<>();
  private final List<Rename> formerLevels = new ArrayList<>();
  private final List<PatternRename> onLoading = new ArrayList<>();
  private final List<PatternRename> onSaving = new ArrayList<>();
  private @Nullable Analogy analogy;

  /** To be given after any {@link #addFormerLevel} that the name lies below. */
  public void addSaved(String name, String other) {
    saved.put(name, other);
    for (Rename level : formerLevels) {
      String inner = name.substring(Math.min(name.length(), level.scope().length()));
      if (name.startsWith(level.scope()) && other.endsWith(inner)) {
        saved.put(
            level.apply(name),
            other.substring(0, other.length() - inner.length()) + level.to() + inner);
      }
    }
  }

  /** Adds a module path, with a trailing dot, whose last level transformers 5 does not have. */
  public void addFormerLevel(String path) {
    int last = path.lastIndexOf('.', path.length() - 2) + 1;
    Rename level = new Rename(path.substring(0, last), "", path.substring(last));
    if (!formerLevels.contains(level)) {
      formerLevels.add(level);
    }
  }

  public void addOnLoading(PatternRename rename) {
    onLoading.add(rename);
  }

  /** Only a model with open parts needs these, since rows have the other names. */
  public void addOnSaving(PatternRename rename) {
    onSaving.add(rename);
  }

  /** Whether {@code save_pretrained} changes any name. */
  public boolean differOnDisk() {
    return !saved.isEmpty();
  }

  /** What {@code save_pretrained} makes of a slot's name. */
  public String saved(String name) {
    return saved.getOrDefault(name, name);
  }

  /** The same for any name or module path, which moves as the slots nearest to it do. */
  public synchronized String savedByAnalogy(String name) {
    if (!onSaving.isEmpty()) {
      return PatternRename.applyAll(onSaving, name);
    }
    if (analogy == null) {
      analogy = new Analogy();
      saved.forEach(analogy::learn);
    }
    return analogy.spell(name).orElse(name);
  }

  /** Levels that transformers 4 had, and that 5 accepts but does not write. */
  public List<Rename> formerLevels() {
    return Collections.unmodifiableList(formerLevels);
  }

  public boolean changeOnLoading() {
    return !onLoading.isEmpty();
  }

  /** What transformers 5 makes of a file's name, before it adds or removes the base prefix. */
  public String loaded(String stored) {
    return PatternRename.applyAll(onLoading, stored);
  }
}
