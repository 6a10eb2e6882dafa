package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.tensor.DType;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The one way to the engine. */
public final class Engines {
  /** Has the CPU take a GPU's code path, which is how the GPU kit tries it without one. */
  private static final String AS_ON_GPU = "zdoctor.asOnGpu";

  private Engines() {}

  /** Whether work on the processor takes large batches, which are uploaded. */
  public static boolean uploads(Processor processor) {
    return processor.cuda() || Boolean.getBoolean(AS_ON_GPU);
  }

  /** Operations that are ready for use, and what the user should know about them. */
  public record Started(Operations operations, List<Finding> findings) {}

  /** The bundled libtorch on the CPU, or the Java twin where that cannot load. */
  public static Started startBundled() {
    return orTwin("The PyTorch engine", () -> open(TorchLoader.bundled(), Processor.CPU));
  }

  /** A wheel has no libtorch. It takes that of its Python environment, which need not have one. */
  private static Started startInstalledBeside(Path prefix, Map<String, String> environment) {
    return TorchSearch.find(prefix, environment)
        .filter(Libtorch::isRecent)
        .map(
            libtorch ->
                orTwin(
                    "The " + libtorch,
                    () -> {
                      SelfTest.objection(libtorch, Processor.CPU)
                          .ifPresent(
                              objection -> {
                                throw new IllegalStateException(objection);
                              });
                      return open(libtorch, Processor.CPU);
                    }))
        .orElseGet(() -> new Started(new JavaOperations(), List.of()));
  }

  private static Started orTwin(String engine, Supplier<Operations> start) {
    try {
      return new Started(start.get(), List.of());
    } catch (RuntimeException | LinkageError e) {
      return new Started(
          new JavaOperations(),
          List.of(
              Finding.info(
                  Code.ENGINE_FALLBACK,
                  engine
                      + " did not start ("
                      + Unavailable.cause(e)
                      + "), so plain Java did its work. The result is the same.",
                  "")));
    }
  }

  /** CUDA, or a libtorch that the user names, never falls back on anything else. */
  public static Started start(
      Processor processor, @Nullable Path named, Map<String, String> environment) {
    if (!processor.cuda() && named == null) {
      return TorchSearch.installedIn(environment)
          .map(prefix -> startInstalledBeside(prefix, environment))
          .orElseGet(Engines::startBundled);
    }
    Libtorch libtorch =
        TorchSearch.find(named, environment)
            .orElseThrow(() -> Unavailable.notFound(processor, named));
    if (processor.cuda() && !libtorch.has("torch_cuda")) {
      throw Unavailable.withoutCuda(processor, libtorch);
    }
    Optional<String> objection = SelfTest.objection(libtorch, processor);
    if (objection.isPresent()) {
      throw Unavailable.failed(processor, libtorch, "failed the self-test", objection.get());
    }
    try {
      return new Started(open(libtorch, processor), List.of());
    } catch (Fault fault) {
      throw fault;
    } catch (RuntimeException | LinkageError e) {
      throw Unavailable.failed(processor, libtorch, "did not load", Unavailable.cause(e));
    }
  }

  private static Operations open(Libtorch libtorch, Processor processor) {
    Operations operations = TorchLoader.load(libtorch, processor, uploads(processor));
    if (operations.hasOwnMemory()) {
      operations =
          new DeviceQueue(
              operations, cause -> Unavailable.failed(processor, libtorch, "failed", cause));
    }
    ByteBuffer one = ByteBuffer.allocateDirect(Float.BYTES).order(LITTLE_ENDIAN).putFloat(0, -1e5f);
    if (operations.scan(Batch.of(one), List.of(Operand.Read.allOf(DType.F32, one))).get(0).largest()
        != 1e5) {
      throw new IllegalStateException("a trial on one element gave a wrong result");
    }
    return operations;
  }
}
