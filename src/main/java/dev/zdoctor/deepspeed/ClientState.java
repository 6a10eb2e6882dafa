package dev.zdoctor.deepspeed;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Words;
import dev.zdoctor.format.TorchFile;
import dev.zdoctor.pickle.Value;
import dev.zdoctor.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** What the training script saved in the model file beside DeepSpeed's own entries. */
public final class ClientState {
  private static final Set<String> DEEPSPEEDS =
      Set.of(
          "module",
          "buffer_names",
          "optimizer",
          "param_shapes",
          "frozen_param_shapes",
          "frozen_param_fragments",
          "shared_params",
          "lr_scheduler",
          "data_sampler",
          "random_ltd",
          "ds_config",
          "universal_checkpoint_info",
          "ds_version",
          "sparse_tensor_module_names",
          "csr_tensor_module_names",
          "skipped_steps",
          "global_steps",
          "global_samples",
          "dp_world_size",
          "mp_world_size",
          "num_experts",
          "checkpoint_parallel_dimensions");
  private static final int MOST_VALUES = 2_000;

  private ClientState() {}

  /** The model file of the first rank, among a save's files. */
  public static Optional<Path> fileAmong(List<Path> files) {
    return files.stream()
        .filter(file -> Words.name(file).matches("(zero_pp_rank_0_)?mp_rank_00_model_states\\.pt"))
        .findFirst();
  }

  public static List<String> keysIn(TorchFile file) {
    return file.root().entries().keySet().stream()
        .filter(key -> !DEEPSPEEDS.contains(key))
        .toList();
  }

  /** A notice if it holds what may be weights, such as their moving average. */
  static Optional<Finding> weightsIn(TorchFile file) {
    List<String> keys =
        file.root().entries().entrySet().stream()
            .filter(entry -> !DEEPSPEEDS.contains(entry.getKey()))
            .limit(MOST_VALUES)
            .filter(entry -> holdsWeights(file, entry.getValue()))
            .map(Map.Entry::getKey)
            .toList();
    return Optional.of(keys)
        .filter(Predicate.not(List::isEmpty))
        .map(
            found ->
                Finding.info(
                        Code.STATE_NOT_COPIED,
                        "The training script saved tensors of its own under "
                            + Words.examples(found)
                            + ", which are no part of the model's weights.",
                        "If you need them, keep " + Words.name(file.path()) + ".")
                    .inFile(file.path()));
  }

  /** A pickle may have cycles, so the walk is bounded. */
  private static boolean holdsWeights(TorchFile file, Value start) {
    Deque<Value> pending = new ArrayDeque<>(List.of(start));
    for (int seen = 0; seen < MOST_VALUES && !pending.isEmpty(); seen++) {
      Value value = pending.pop();
      if (!TorchFile.isTensor(value) && pending.size() < MOST_VALUES) {
        pending.addAll(value.entries().values());
        pending.addAll(value.items());
        pending.addAll(value.state().isPresent() ? List.of(value.state()) : List.of());
      } else if (TorchFile.isTensor(value) && isWeight(file, value)) {
        return true;
      }
    }
    return false;
  }

  private static boolean isWeight(TorchFile file, Value value) {
    try {
      Tensor tensor = file.tensor(value, "a tensor of the client state", Tensor.Role.UNKNOWN);
      return tensor.dtype().floating() && tensor.elements() > 1;
    } catch (Fault ofASpecialKind) {
      return true;
    }
  }
}
