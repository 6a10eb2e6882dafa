package dev.zdoctor.engine;

import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Shell;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The one way to the engine. */
public final class Engines {
  private static final String INSTALL =
      "Install the release that DJL is built for in a folder of its own:\n"
          + " python3 -m pip install --target ~/zdoctor-torch torch==2.7.1\n"
          + "Then add --libtorch ~/zdoctor-torch. Or use --device cpu without --libtorch, which"
          + " writes the same bytes.";

  private Engines() {}

  /** Operations that are ready for use, and what the user should know about them. */
  public record Started(Operations operations, List<Finding> findings) {}

  /** The bundled libtorch on the CPU, or the Java twin where that cannot load. */
  public static Started startBundled() {
    try {
      return new Started(TorchLoader.loadBundled(), List.of());
    } catch (RuntimeException | LinkageError e) {
      return new Started(
          new JavaOperations(),
          List.of(
              Finding.info(
                  Code.ENGINE_FALLBACK,
                  "The PyTorch engine did not start ("
                      + rootMessage(e)
                      + "), so plain Java did its work. The result is the same.",
                  "")));
    }
  }

  /** CUDA, or a libtorch that the user names, never falls back on anything else. */
  public static Started start(
      Processor processor, @Nullable Path named, Map<String, String> environment) {
    if (!processor.cuda() && named == null) {
      return startBundled();
    }
    Libtorch libtorch =
        (named == null ? Libtorch.ofActivePython(environment) : Libtorch.under(named))
            .orElseThrow(
                () ->
                    unavailable(
                        processor,
                        named == null
                            ? "CUDA needs your own libtorch, and the active Python environment has"
                                + " no torch"
                            : "there is no libtorch in " + named,
                        INSTALL));
    String which = "torch " + libtorch.version() + " in " + libtorch.folder();
    if (processor.cuda() && !libtorch.has("torch_cuda")) {
      throw unavailable(processor, which + " is a build without CUDA", INSTALL);
    }
    Optional<String> objection = SelfTest.objection(libtorch, processor);
    if (objection.isPresent()) {
      throw unavailable(
          processor,
          which + " failed the self-test: " + objection.get(),
          remedy(libtorch, objection.get()));
    }
    try {
      return new Started(TorchLoader.load(libtorch, processor), List.of());
    } catch (RuntimeException | LinkageError e) {
      throw unavailable(processor, which + " did not load: " + rootMessage(e), INSTALL);
    }
  }

  private static String remedy(Libtorch libtorch, String objection) {
    if (objection.contains(TorchOperations.NO_GPU)
        || objection.contains("invalid device ordinal")) {
      return "Check that nvidia-smi lists the GPU, and that CUDA_VISIBLE_DEVICES and your job's"
          + " allocation include it. Or use --device cpu, which writes the same bytes.";
    }
    return libtorch
        .ownCppRuntime()
        .filter(runtime -> objection.contains("libstdc++"))
        .map(
            runtime ->
                "Java has loaded an older C++ runtime than this torch needs. Run again after:\n"
                    + " export LD_PRELOAD="
                    + Shell.command(runtime))
        .orElse(INSTALL);
  }

  private static Fault unavailable(Processor processor, String reason, String fix) {
    return new Fault(Code.DEVICE_UNAVAILABLE, "Cannot use " + processor + ": " + reason + ".", fix);
  }

  private static String rootMessage(Throwable failure) {
    Throwable cause = failure.getCause();
    return cause != null
        ? rootMessage(cause)
        : String.valueOf(failure.getMessage()).lines().findFirst().orElse("");
  }
}
