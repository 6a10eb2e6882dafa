package dev.zdoctor.engine;

import ai.djl.util.cuda.CudaUtils;
import java.lang.invoke.MethodHandles;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Keeps DJL off the network and on our libtorch. Nothing here loads the engine. */
final class DjlSettings {
  /** Each would beat the system property of the same meaning. */
  private static final List<String> OVERRIDES =
      List.of("PYTORCH_VERSION", "PYTORCH_FLAVOR", "PYTORCH_LIBRARY_PATH");

  private DjlSettings() {}

  /** Why the engine must not start in this environment. The launcher removes every such cause. */
  static Optional<String> objection(Map<String, String> environment) {
    if (!environment.getOrDefault("DJL_OFFLINE", "true").equals("true")) {
      return Optional.of("DJL_OFFLINE in the environment would let DJL use the network");
    }
    return OVERRIDES.stream()
        .filter(environment::containsKey)
        .findFirst()
        .map(name -> name + " in the environment would make DJL look for another libtorch");
  }

  /** Takes the folder with JNA's native library. */
  static void apply(Path natives) {
    System.setProperty("ai.djl.offline", "true");
    System.setProperty("OPT_OUT_TRACKING", "true");
    // Our own threads each work on a chunk, so libtorch's pools would only compete with them.
    System.setProperty("ai.djl.pytorch.num_threads", "1");
    System.setProperty("ai.djl.pytorch.num_interop_threads", "1");
    System.setProperty("org.slf4j.simpleLogger.log.ai.djl", "off");
    // JNA would otherwise unpack its library into the home or the temporary folder, and run
    // ldconfig.
    System.setProperty("jna.boot.library.path", natives.toString());
    System.setProperty("jna.nounpack", "true");
    System.setProperty("jna.noclasspath", "true");
    System.setProperty("jna.nosys", "true");
    System.setProperty("jna.platform.library.path", "");
  }

  static void useLibtorchIn(Path folder) {
    System.setProperty("PYTORCH_LIBRARY_PATH", folder.toAbsolutePath().toString());
    System.setProperty("PYTORCH_FLAVOR", "cpu");
    keepFromCudaRuntime();
  }

  /**
   * DJL would count the GPUs with whatever CUDA runtime it finds, even for work on the CPU. It
   * loads none if its helper class is initialised under this property.
   */
  private static void keepFromCudaRuntime() {
    String property = "ai.djl.util.cuda.fork";
    System.setProperty(property, "true");
    try {
      MethodHandles.lookup().ensureInitialized(CudaUtils.class);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    } finally {
      System.clearProperty(property);
    }
  }
}
