package dev.zdoctor.app;

import dev.zdoctor.check.Peft;
import dev.zdoctor.format.OutputFormat;
import dev.zdoctor.format.OutputFormats;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Output;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Storage;
import dev.zdoctor.plan.OutputPlan;
import dev.zdoctor.stream.Streamer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A model or adapter that is ready to be written.
 *
 * @param inputs the sources that its tensors are read from, the main one first
 * @param companions by their path in the output
 * @param proofs comparisons that must find no error before anything is written
 * @param notes what the user should know of the result
 * @param changesConfig whether the weights are wrong under the config that they came with
 */
record Product(
    List<Source> inputs,
    List<Unit> units,
    DType dtype,
    Map<String, Companion> companions,
    List<Function<Streamer, List<Finding>>> proofs,
    List<String> notes,
    boolean changesConfig) {

  /** The tensors of the model, or of one named adapter. */
  record Unit(@Nullable String adapter, List<Output> outputs) {

    /** PEFT does not read sharded adapters. */
    OutputPlan plan(OutputFormat format, long maxShardBytes) {
      return adapter == null
          ? OutputPlan.of(format.modelFile(), outputs, maxShardBytes)
          : OutputPlan.of(Peft.place(adapter, format.adapterFile()), outputs, Long.MAX_VALUE);
    }
  }

  /** The format that was asked for, or else the usual one unless it lacks a dtype. */
  OutputFormat format(@Nullable OutputFormat asked, Report.Builder report) {
    Optional<Output> unfit =
        outputs().stream().filter(output -> !output.dtype().inSafetensors()).findFirst();
    if (asked != null || unfit.isEmpty()) {
      return asked == null ? OutputFormats.DEFAULT : asked;
    }
    report.conclude(
        unfit.get().name()
            + " is "
            + unfit.get().dtype().label()
            + ", which safetensors cannot hold, so the output is a .bin.");
    return OutputFormats.named("bin");
  }

  Source main() {
    return inputs.get(0);
  }

  List<Output> outputs() {
    return units.stream().flatMap(unit -> unit.outputs().stream()).toList();
  }

  List<Storage> storages() {
    return inputs.stream().flatMap(input -> input.storages().stream()).toList();
  }

  boolean isAdapter() {
    return units.get(0).adapter() != null;
  }
}
