package dev.zdoctor.layout.deepspeed;

import dev.zdoctor.format.TorchFile;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.pickle.Value;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What is kept of an {@code optim_states} file.
 *
 * @param masters this rank's flat partition of each group
 * @param step Adam's count of updates, where the optimizer keeps one for each group
 * @param mayLag whether the masters can be older than the live weights, as under ZenFlow
 */
record OptimizerState(
    Header header,
    Map<String, Object> marks,
    int partitionCount,
    boolean stage3,
    List<Tensor> masters,
    @Nullable Long step,
    boolean mayLag)
    implements RankState {

  static OptimizerState of(RankFile name, TorchFile file) {
    Value state = file.root().get("optimizer_state_dict");
    if (!state.get("partition_count").isPresent()) {
      throw Fault.about(
          Code.WRONG_RANK,
          file.path(),
          "is not one of ZeRO's optimizer files",
          "Restore the file that was saved under this name.");
    }
    boolean stage3 = state.get("fp32_flat_groups").isPresent();
    List<Value> groups =
        state.get(stage3 ? "fp32_flat_groups" : "single_partition_of_fp32_groups").items();
    Value inner = state.get(stage3 ? "optimizer_state_dict" : "base_optimizer_state");
    Optional<Long> step =
        inner.get("state").entries().values().stream()
            .flatMap(group -> file.number(group.get("step")).stream())
            .findFirst()
            .map(Double::longValue);
    Value counts = state.get("partition_count");
    int partitionCount =
        counts.isSequence()
            ? counts.items().stream().mapToInt(Census::size).max().orElse(1)
            : Census.size(counts);

    Map<String, Object> marks = new LinkedHashMap<>();
    marks.put("partition_count", partitionCount);
    marks.put("Adam step", step.map(String::valueOf).orElse("none"));
    marks.put("ds_version", file.root().get("ds_version").text().orElse("none"));
    for (String key : List.of("step", "lr")) {
      marks.put(
          "optimizer " + key,
          inner.get("param_groups").items().stream()
              .flatMap(group -> file.number(group.get(key)).stream())
              .toList());
    }
    for (String key : List.of("cur_iter", "cur_scale")) {
      marks.put(
          "loss scaler " + key,
          state.get("loss_scaler").state().get(key).number().map(String::valueOf).orElse("none"));
    }
    boolean mayLag =
        file.root().get("ds_config").get("zero_optimization").get("zenflow").isPresent()
            || groups.stream()
                .anyMatch(group -> TorchFile.attributes(group).get("stale_param").isPresent());
    return new OptimizerState(
        Header.of(name, file),
        marks,
        partitionCount,
        stage3,
        groups.stream()
            .map(group -> file.tensor(group, "a flat group", Tensor.Role.TRAINED))
            .toList(),
        step.orElse(null),
        mayLag);
  }
}
