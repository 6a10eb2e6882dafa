package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import ai.djl.util.Utils;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The one way to the engine. */
public final class Engines {
  private static final String LIBTORCH_PROPERTY = "zdoctor.libtorch";

  private Engines() {}

  /** Operations that are ready for use, and what the user should know about them. */
  public record Started(Operations operations, List<Finding> findings) {}

  /** On the CPU the Java twin stands in where libtorch cannot load. CUDA never falls back. */
  public static Started start(Processor processor) {
    try {
      return new Started(torch(processor), List.of());
    } catch (RuntimeException | LinkageError e) {
      String reason = rootMessage(e);
      if (processor.cuda()) {
        throw new Fault(
            Code.DEVICE_UNAVAILABLE,
            "Cannot use " + processor + ": " + reason + ".",
            "Run again with --device cpu, which writes the same bytes.");
      }
      return new Started(
          new JavaOperations(),
          List.of(
              Finding.info(
                  Code.ENGINE_FALLBACK,
                  "The PyTorch engine did not start ("
                      + reason
                      + "), so plain Java did its work. The result is the same.",
                  "")));
    }
  }

  private static synchronized Operations torch(Processor processor) {
    Path libtorch = Path.of(System.getProperty(LIBTORCH_PROPERTY, ""));
    // Without both libraries here, DJL would turn to a cache in the home or the shared temporary
    // folder.
    if (Stream.of("torch", "djl_torch")
        .anyMatch(name -> !Files.exists(libtorch.resolve(System.mapLibraryName(name))))) {
      throw new IllegalStateException("this installation has no libtorch");
    }
    Optional<String> objection = DjlSettings.objection(System.getenv());
    if (objection.isPresent()) {
      throw new IllegalStateException(objection.get());
    }
    DjlSettings.apply(libtorch);
    if (!Utils.isOfflineMode()) {
      throw new IllegalStateException("DJL is not in offline mode");
    }
    Operations operations = new TorchOperations(processor);
    ByteBuffer trial = ByteBuffer.allocateDirect(Float.BYTES).order(LITTLE_ENDIAN).putFloat(0, -2);
    if (operations.scan(DType.F32, trial).largest() != 2) {
      throw new IllegalStateException("a trial on one element gave a wrong result");
    }
    return operations;
  }

  private static String rootMessage(Throwable failure) {
    Throwable cause = failure.getCause();
    return cause != null
        ? rootMessage(cause)
        : String.valueOf(failure.getMessage()).lines().findFirst().orElse("");
  }
}
