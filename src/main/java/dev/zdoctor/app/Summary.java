package dev.zdoctor.app;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.layout.ModelFiles;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Facts;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Training;
import dev.zdoctor.model.Words;
import dev.zdoctor.plan.OutputPlan;
import java.nio.file.Path;
import java.util.Optional;

/** Says what was written, how it will load, and what deleting the shards would cost. */
final class Summary {
  private Summary() {}

  static void ofWriting(Product product, Delivery delivery, Report.Builder report) {
    report.fact(
        "output",
        Facts.of(
            "folder",
            delivery.folder().toString(),
            "files",
            delivery.names(),
            "dtype",
            product.dtype().label(),
            "tensors",
            product.outputs().size(),
            "bytes",
            delivery.plans().stream().mapToLong(OutputPlan::bytes).sum()));
    for (OutputPlan plan : delivery.plans()) {
      report.conclude(
          "Wrote "
              + Words.count(plan.outputs().size(), "tensor")
              + " ("
              + Words.bytes(plan.bytes())
              + ", "
              + product.dtype().label()
              + ") to "
              + delivery.folder().resolve(Delivery.entry(plan))
              + (plan.sharded() ? " and its " + Words.count(plan.shards().size(), "shard") : "")
              + ".");
    }
    if (!delivery.companions().isEmpty()) {
      report.conclude("Beside it: " + String.join(", ", delivery.companions().keySet()) + ".");
    }
    product.notes().forEach(report::conclude);
    Training training = product.main().training();
    Optional<DType> loadsAs =
        configuredDtype(delivery.folder())
            .filter(other -> other != product.dtype() && !product.isAdapter());
    if (loadsAs.isPresent()) {
      report.conclude(
          "The config.json beside it is untouched, so the model will load as "
              + loadsAs.get().label()
              + ". For "
              + product.dtype().label()
              + ", pass dtype=\""
              + product.dtype().torchName()
              + "\" to from_pretrained.");
    } else if (training != null
        && training.dtype() == DType.BF16
        && product.dtype() == DType.F32
        && !product.isAdapter()) {
      report.conclude(
          "The model was trained in bf16. To serve it so, in half the memory, pass"
              + " dtype=\"bfloat16\" to from_pretrained, or consolidate with --dtype bf16.");
    }
    if (training != null) {
      boolean rounded =
          product.outputs().stream()
              .anyMatch(output -> !output.dtype().holds(output.tensor().dtype()));
      report.conclude(
          report.hasError()
              ? "Keep " + product.main().name() + " until the errors are resolved."
              : costOfDeleting(product.main(), rounded));
    }
  }

  static String costOfDeleting(Source shards, boolean rounded) {
    return "Without "
        + shards.name()
        + " you cannot resume training"
        + (rounded ? ", and you lose the weights' full precision." : ".");
  }

  private static Optional<DType> configuredDtype(Path folder) {
    try {
      return ModelConfig.read(folder.resolve(ModelFiles.CONFIG)).dtype();
    } catch (Fault noUsableConfig) {
      return Optional.empty();
    }
  }
}
