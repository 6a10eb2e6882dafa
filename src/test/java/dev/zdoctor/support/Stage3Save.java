package dev.zdoctor.support;

import dev.zdoctor.finding.Facts;
import dev.zdoctor.tensor.Shape;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Partitions fp32 parameters over ranks as ZeRO-3 does, with NaN for padding.
 *
 * @param withMoments whether it saves Adam's state, whose elements are asked for with the key
 *     before the name
 */
public record Stage3Save(
    List<Map<String, Shape>> groups,
    int ranks,
    Elements elements,
    boolean withMoments,
    Map<String, Shape> frozen) {
  private static final long SUB_GROUP_SIZE = 1_000_000_000;

  public Stage3Save(List<Map<String, Shape>> groups, int ranks, Elements elements) {
    this(groups, ranks, elements, false, Map.of());
  }

  public Stage3Save andMoments() {
    return new Stage3Save(groups, ranks, elements, true, frozen);
  }

  public Stage3Save andFrozen(Map<String, Shape> shapes) {
    return new Stage3Save(groups, ranks, elements, withMoments, shapes);
  }

  /** Writes a parameter's elements from {@code start} up to {@code end}. */
  public interface Elements {
    void write(String name, long start, long end, OutputStream out) throws IOException;
  }

  public void writeTo(Path checkpoint) throws IOException {
    Path tag = Files.createDirectories(checkpoint.resolve("global_step1"));
    Map<String, Object> module = new LinkedHashMap<>();
    groups.forEach(
        group -> group.keySet().forEach(name -> module.put(name, TorchSave.Vector.empty())));
    frozen.keySet().forEach(name -> module.put(name, TorchSave.Vector.empty()));
    for (int rank = 0; rank < ranks; rank++) {
      Map<String, Object> fragments = new LinkedHashMap<>();
      for (Map.Entry<String, Shape> entry : frozen.entrySet()) {
        fragments.put(entry.getKey(), partition("", Map.ofEntries(entry), rank));
      }
      String stem = "zero_pp_rank_" + rank + "_mp_rank_00_";
      TorchSave.write(
          tag.resolve(stem + "model_states.pt"),
          Map.of(
              "module",
              module,
              "buffer_names",
              List.of(),
              "param_shapes",
              groups,
              "shared_params",
              Map.of(),
              "frozen_param_shapes",
              frozen,
              "frozen_param_fragments",
              fragments,
              "global_steps",
              1,
              "dp_world_size",
              ranks,
              "mp_world_size",
              1,
              "ds_version",
              "0.16.9"),
          Map.of());
      List<TorchSave.Vector> flat = new ArrayList<>();
      for (Map<String, Shape> group : groups) {
        flat.add(partition("", group, rank));
      }
      TorchSave.write(
          tag.resolve("bf16_" + stem + "optim_states.pt"),
          Map.of(
              "ds_version",
              "0.16.9",
              "optimizer_state_dict",
              Map.of(
                  "zero_stage",
                  3,
                  "partition_count",
                  ranks,
                  "fp32_flat_groups",
                  flat,
                  "optimizer_state_dict",
                  adam(rank)),
              "ds_config",
              Map.of("zero_optimization", Map.of("stage", 3, "sub_group_size", SUB_GROUP_SIZE))),
          Map.of());
    }
    Files.writeString(checkpoint.resolve("latest"), "global_step1");
  }

  private Map<String, Object> adam(int rank) {
    Map<Integer, Object> state = new LinkedHashMap<>();
    List<Object> settings = new ArrayList<>();
    for (int index = 0; withMoments && index < groups.size(); index++) {
      Map<String, Shape> group = groups.get(index);
      state.put(
          index,
          Facts.of(
              "step",
              1,
              "exp_avg",
              partition("exp_avg ", group, rank),
              "exp_avg_sq",
              partition("exp_avg_sq ", group, rank)));
      settings.add(Map.of("params", List.of(index)));
    }
    return Map.of("state", state, "param_groups", settings);
  }

  private TorchSave.Vector partition(String key, Map<String, Shape> group, int rank) {
    return new TorchSave.Vector(
        "FloatStorage",
        group.values().stream().mapToLong(this::share).sum(),
        out -> {
          for (Map.Entry<String, Shape> parameter : group.entrySet()) {
            long share = share(parameter.getValue());
            long start = Math.min(rank * share, parameter.getValue().elements());
            long end = Math.min(start + share, parameter.getValue().elements());
            elements.write(key + parameter.getKey(), start, end, out);
            byte[] padding = new byte[(int) (share - (end - start)) * Float.BYTES];
            Arrays.fill(padding, (byte) -1);
            out.write(padding);
          }
        });
  }

  private long share(Shape shape) {
    return (shape.elements() + ranks - 1) / ranks;
  }
}
