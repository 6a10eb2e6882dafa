package dev.zdoctor.architecture.blueprint;

import java.util.List;
import java.util.Map;

/** The classes that transformers has for one {@code model_type}. */
public interface ModelClasses {
  /** The likeliest comes first. */
  List<String> classes();

  /**
   * Draws one of {@link #classes}. Throws a fault if no model can be built from the config, or
   * {@link Undescribed}.
   */
  Blueprint blueprint(String className, Reading reading, Map<?, ?> config);
}
