package dev.zdoctor.layout.deepspeed;

import dev.zdoctor.format.TorchFile;
import dev.zdoctor.layout.SourceBuilder;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Recipe;
import dev.zdoctor.model.Shape;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.model.Training;
import dev.zdoctor.model.Words;
import dev.zdoctor.pickle.Value;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** ZeRO-3: every parameter is split evenly over the ranks, each by itself. */
final class Stage3Layout implements Layout {

  @Override
  public boolean recognises(Tag tag) {
    return tag.entries().stream().anyMatch(entry -> RankFile.of(entry).isPresent());
  }

  @Override
  public Source read(Tag tag, SourceBuilder source) {
    Stage3Ranks ranks = Stage3Ranks.read(tag, source).orElse(null);
    if (ranks == null) {
      return source.failed();
    }
    ModelState lead = ranks.models().get(0);
    TorchFile leadFile = TorchFile.read(lead.path());
    Value root = leadFile.root();
    refuseVariants(tag, root, ranks);

    Map<String, Tensor> parameters = new LinkedHashMap<>();
    root.get("frozen_param_shapes")
        .entries()
        .forEach((name, shape) -> parameters.put(name, frozen(name, shape.asShape(), ranks)));
    // A parameter that was frozen after the start is in both lists, and its master is the more
    // precise.
    List<Value> groups = root.get("param_shapes").items();
    for (int group = 0; group < groups.size(); group++) {
      trained(groups, group, ranks).forEach(tensor -> parameters.put(tensor.name(), tensor));
    }
    StateDict stateDict = new StateDict(leadFile);
    return source.build(
        stateDict.complete(parameters, source),
        new Training(
            "ZeRO-3",
            3,
            ranks.worldSize(),
            lead.step(),
            lead.header().version().text(),
            stateDict.dtype(),
            root.get("frozen_param_shapes").isNone(),
            shares(parameters.values(), ranks.worldSize()),
            List.of(),
            List.of()));
  }

  private static void refuseVariants(Tag tag, Value root, Stage3Ranks ranks) {
    if (!root.get("param_shapes").isSequence()) {
      throw Layout.unsupported(
          tag,
          "a checkpoint without a parameter list, as releases before 0.6.0 wrote",
          "Use the zero_to_fp32.py that was saved beside it.");
    }
    if (!root.get("ds_autoep_layers").items().isEmpty()
        || !root.get("autoep_layers").items().isEmpty()) {
      throw Layout.unsupported(
          tag, "an AutoEP checkpoint", "Convert it with DeepSpeed's ds_to_universal.py.");
    }
    if (ranks.optimizers().get(0).mayLag()) {
      throw Layout.unsupported(
          tag,
          "a ZenFlow checkpoint, whose saved masters may be older than the live weights",
          "Export the model from the running engine with save_16bit_model.");
    }
    if (tag.has("offloaded_tensors")) {
      throw Layout.unsupported(
          tag,
          "an NVMe-offloaded checkpoint",
          "Keep the shards, and load them with DeepSpeed to export the model.");
    }
  }

  private static List<Tensor> trained(List<Value> groups, int group, Stage3Ranks ranks) {
    Map<String, Shape> shapes = new LinkedHashMap<>();
    groups.get(group).entries().forEach((name, shape) -> shapes.put(name, shape.asShape()));
    long length =
        shapes.values().stream().mapToLong(shape -> share(shape, ranks.worldSize())).sum();
    List<Tensor> partitions = new ArrayList<>();
    for (OptimizerState optimizer : ranks.optimizers()) {
      if (!optimizer.stage3() || optimizer.masters().size() != groups.size()) {
        throw misfit(
            optimizer,
            "it has "
                + Words.count(optimizer.masters().size(), "flat group")
                + " where the model files list "
                + groups.size());
      }
      Tensor partition = optimizer.masters().get(group);
      partitions.add(partition);
      if (partition.elements() != length
          || partition.isPlaceholder()
          || partition.dtype() != partitions.get(0).dtype()) {
        throw misfit(
            optimizer,
            "its flat group "
                + group
                + " has "
                + partition.elements()
                + " "
                + partition.dtype().label()
                + " values where the model files need "
                + length);
      }
    }
    List<Tensor> tensors = new ArrayList<>();
    long offset = 0;
    for (Map.Entry<String, Shape> entry : shapes.entrySet()) {
      long share = share(entry.getValue(), ranks.worldSize());
      tensors.add(
          new Tensor(
              entry.getKey(),
              partitions.get(0).dtype(),
              entry.getValue(),
              Tensor.Role.TRAINED,
              new Recipe.Partitioned(partitions, offset, share)));
      offset += share;
    }
    return tensors;
  }

  /**
   * A placeholder if the fragments are not the values, as when they were swapped out or quantized.
   */
  private static Tensor frozen(String name, Shape shape, Stage3Ranks ranks) {
    long share = share(shape, ranks.worldSize());
    List<Tensor> fragments = new ArrayList<>();
    for (ModelState model : ranks.models()) {
      Tensor fragment = model.frozenFragments().get(name);
      if (fragment == null) {
        throw misfit(model, "it has no fragment of " + name);
      }
      fragments.add(fragment);
      if (fragment.dtype() != fragments.get(0).dtype()) {
        throw misfit(model, "its fragment of " + name + " has another dtype than rank 0's");
      }
    }
    DType dtype = fragments.get(0).dtype();
    boolean whole =
        dtype != DType.I8
            && fragments.stream()
                .allMatch(fragment -> fragment.elements() == share && !fragment.isPlaceholder());
    return new Tensor(
        name,
        dtype,
        shape,
        Tensor.Role.FROZEN,
        whole ? new Recipe.Partitioned(fragments, 0, share) : new Recipe.Placeholder());
  }

  private static long share(Shape shape, int worldSize) {
    return (shape.elements() + worldSize - 1) / worldSize;
  }

  private static Fault misfit(RankState state, String evidence) {
    return new Fault(Agreement.mixed(List.of(state.path()), evidence));
  }

  private static List<Training.Share> shares(Collection<Tensor> parameters, int worldSize) {
    long[] trainable = new long[worldSize];
    long[] frozen = new long[worldSize];
    for (Tensor tensor : parameters) {
      long[] counts = tensor.role() == Tensor.Role.TRAINED ? trainable : frozen;
      long share = share(tensor.shape(), worldSize);
      long left = tensor.elements();
      for (int rank = 0; left > 0; rank++, left -= share) {
        counts[rank] += Math.min(share, left);
      }
    }
    return IntStream.range(0, worldSize)
        .mapToObj(rank -> new Training.Share(rank, trainable[rank], frozen[rank]))
        .toList();
  }
}
