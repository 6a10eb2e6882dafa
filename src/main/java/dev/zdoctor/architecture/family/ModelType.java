package dev.zdoctor.architecture.family;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.Settings;
import java.util.Locale;
import java.util.Optional;

/** The {@code model_type}s that have a family. */
public enum ModelType {
  LLAMA,
  OPT,
  QWEN2;

  public static Optional<Family> familyOf(String id, Settings config) {
    for (ModelType type : values()) {
      if (type.name().toLowerCase(Locale.ROOT).equals(id)) {
        return Optional.of(type == OPT ? Early.opt() : Early.llama(type == QWEN2));
      }
    }
    return Optional.empty();
  }
}
