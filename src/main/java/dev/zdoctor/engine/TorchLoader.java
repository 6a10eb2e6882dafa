package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import ai.djl.util.Utils;
import dev.zdoctor.model.DType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Loads a libtorch into this JVM, with DJL offline. Every failure is an unchecked exception or a
 * linkage error.
 */
final class TorchLoader {
  static final String BUNDLED_PROPERTY = "zdoctor.libtorch";
  private static final String JNI = "djl_torch";
  private static final String BUNDLED_VERSION = "2.7.1";

  private TorchLoader() {}

  /** Has DJL's JNI library, and in a full installation libtorch too. */
  static Libtorch bundled() {
    return new Libtorch(Path.of(System.getProperty(BUNDLED_PROPERTY, "")));
  }

  static synchronized Operations loadBundled() {
    // Without both libraries here, DJL would turn to a cache in the home or the shared temporary
    // folder.
    if (!bundled().has("torch") || !bundled().has(JNI)) {
      throw new IllegalStateException("this installation has no libtorch");
    }
    return start(bundled().folder(), Processor.CPU, BUNDLED_VERSION);
  }

  /**
   * DJL wants libtorch and its JNI library in one folder, so it is shown a private one of links.
   */
  static synchronized Operations load(Libtorch libtorch, Processor processor) {
    if (!bundled().has(JNI)) {
      throw new IllegalStateException("this installation has no JNI library for DJL");
    }
    libtorch.load();
    try {
      Libtorch links = new Libtorch(Files.createTempDirectory("zdoctor"));
      try {
        Files.createSymbolicLink(links.file("torch"), libtorch.file("torch"));
        Files.createSymbolicLink(links.file(JNI), bundled().file(JNI));
        return start(links.folder(), processor, libtorch.version());
      } finally {
        for (Path link : List.of(links.file("torch"), links.file(JNI), links.folder())) {
          Files.deleteIfExists(link);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Operations start(Path folder, Processor processor, String version) {
    DjlSettings.objection(System.getenv())
        .ifPresent(
            objection -> {
              throw new IllegalStateException(objection);
            });
    DjlSettings.apply(folder);
    if (!Utils.isOfflineMode()) {
      throw new IllegalStateException("DJL is not in offline mode");
    }
    Operations operations = new TorchOperations(processor, version, processor.cuda());
    if (operations
            .scan(
                DType.F32,
                ByteBuffer.allocateDirect(Float.BYTES).order(LITTLE_ENDIAN).putFloat(0, -1e5f))
            .largest()
        != 1e5) {
      throw new IllegalStateException("a trial on one element gave a wrong result");
    }
    return operations;
  }
}
