package dev.zdoctor.architecture.blueprint;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** One pass over a config: what it assumes, and what the family turned out to ask. */
public final class Reading {
  private final Path file;
  private final boolean legacy;
  private final String flipped;
  private final Map<String, Boolean> switches = new LinkedHashMap<>();
  private boolean askedRelease;

  /**
   * Starts a pass.
   *
   * @param legacy whether to build what transformers 4 would, where it differs from 5
   * @param flipped a switch to read as its opposite, or the empty string
   */
  public Reading(Path file, boolean legacy, String flipped) {
    this.file = file;
    this.legacy = legacy;
    this.flipped = flipped;
  }

  /** The switches that were read, with the values that the config gives them. */
  public Map<String, Boolean> switches() {
    return Collections.unmodifiableMap(switches);
  }

  /** Whether the other release could have built something else. */
  public boolean dependsOnRelease() {
    return askedRelease;
  }

  public Fault badConfig(String problem) {
    return Fault.about(
        Code.BAD_CONFIG,
        file,
        problem,
        "Correct the field, or copy config.json again from the model that was trained.");
  }

  public Fault limit(String what, long limit) {
    return Fault.limit(file, what, limit);
  }

  /** Whether to build what transformers 4 would. Ask only where its shapes or ties differ. */
  public boolean legacy() {
    askedRelease = true;
    return legacy;
  }

  /** Records a switch that was read, and returns the value to go by. */
  public boolean note(String field, boolean value) {
    switches.put(field, value);
    return value != field.equals(flipped);
  }
}
