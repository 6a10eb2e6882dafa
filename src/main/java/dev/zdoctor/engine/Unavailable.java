package dev.zdoctor.engine;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Shell;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Says why a device or a libtorch cannot be used, and what to do. */
final class Unavailable {
  private static final int LONGEST_CAUSE = 300;
  private static final String OR_CPU =
      " Or use --device cpu without --libtorch, which writes the same bytes.";
  private static final String NAME_ONE =
      "Activate an environment with torch 2.7 or later, or name one with --libtorch DIR." + OR_CPU;
  private static final Pattern FULL =
      Pattern.compile("(?i)out of memory|ALLOC_FAILED|can't allocate memory");
  private static final Pattern ABSENT =
      Pattern.compile(
          TorchOperations.NO_GPU + "|invalid device ordinal|busy or unavailable|NVIDIA driver");

  private Unavailable() {}

  static Fault notFound(Processor processor, @Nullable Path named) {
    return fault(
        processor,
        named == null
            ? "CUDA needs your own libtorch, and the active Python environment has no torch"
            : "there is no libtorch in " + named,
        NAME_ONE);
  }

  static Fault withoutCuda(Processor processor, Libtorch libtorch) {
    return fault(
        processor,
        libtorch + " is a build without CUDA",
        "Activate an environment whose torch has CUDA, or name one with --libtorch DIR." + OR_CPU);
  }

  /** {@code event} continues a sentence that starts with the libtorch. */
  static Fault failed(Processor processor, Libtorch libtorch, String event, String cause) {
    if (FULL.matcher(cause).find()) {
      return fault(
          processor,
          "its memory is full: " + cause,
          "Free about 1 GB on it, or choose another GPU with --device cuda:N." + OR_CPU);
    }
    return fault(processor, libtorch + " " + event + ": " + cause, remedy(libtorch, cause));
  }

  private static String remedy(Libtorch libtorch, String cause) {
    if (ABSENT.matcher(cause).find()) {
      return "Check that nvidia-smi lists the GPU, that its driver suits this torch, and that"
          + " CUDA_VISIBLE_DEVICES and your job's allocation include it."
          + OR_CPU;
    }
    return libtorch
        .ownCppRuntime()
        .filter(runtime -> cause.contains("libstdc++"))
        .map(
            runtime ->
                "Java has loaded an older C++ runtime than this torch needs. Run again after:\n"
                    + " export LD_PRELOAD="
                    + Shell.command(runtime))
        .orElse(
            "zdoctor needs torch 2.7 or later, and has been tried up to 2.14. Name such a one with"
                + " --libtorch DIR."
                + OR_CPU);
  }

  /** The start of the innermost message. JNA keeps the dynamic linker's as a suppressed one. */
  static String cause(Throwable failure) {
    Throwable inner =
        failure.getSuppressed().length > 0 ? failure.getSuppressed()[0] : failure.getCause();
    if (inner != null) {
      return cause(inner);
    }
    return shortened(failure.getMessage() == null ? failure.toString() : failure.getMessage());
  }

  static String shortened(String message) {
    String line = message.lines().findFirst().orElse("").strip();
    int sentenceEnd = line.lastIndexOf(". ", LONGEST_CAUSE);
    return (line.length() <= LONGEST_CAUSE
            ? line
            : line.substring(0, sentenceEnd > 0 ? sentenceEnd : LONGEST_CAUSE))
        .replaceFirst("\\.$", "");
  }

  private static Fault fault(Processor processor, String reason, String fix) {
    return new Fault(Code.DEVICE_UNAVAILABLE, "Cannot use " + processor + ": " + reason + ".", fix);
  }
}
