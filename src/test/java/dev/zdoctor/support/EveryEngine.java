package dev.zdoctor.support;

import dev.zdoctor.engine.Engines;
import dev.zdoctor.engine.GpuPath;
import dev.zdoctor.engine.JavaOperations;
import dev.zdoctor.engine.Operations;
import java.util.List;

/** The twin, the bundled engine, and that engine on a GPU's code path. */
public final class EveryEngine {
  private EveryEngine() {}

  public static List<Operations> all() {
    return List.of(new JavaOperations(), Engines.startBundled().operations(), GpuPath.onTheCpu());
  }
}
