package dev.zdoctor.plan;

import dev.zdoctor.model.Output;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Which tensor goes to which file. The same tensors always give the same plan.
 *
 * @param name the weights' file name if there is one shard, such as {@code model.safetensors}
 */
public record OutputPlan(String name, List<Shard> shards) {

  public record Shard(String name, List<Output> outputs) {
    public long bytes() {
      return outputs.stream().mapToLong(Output::bytes).sum();
    }
  }

  /** Fills shards in the model's order. A tensor over the limit has a shard to itself. */
  public static OutputPlan of(String name, List<Output> outputs, long maxShardBytes) {
    List<List<Output>> groups = new ArrayList<>(List.of(new ArrayList<>()));
    long filled = 0;
    for (Output output : outputs) {
      if (output.bytes() > maxShardBytes - filled && !groups.get(groups.size() - 1).isEmpty()) {
        groups.add(new ArrayList<>());
        filled = 0;
      }
      groups.get(groups.size() - 1).add(output);
      filled += output.bytes();
    }
    return new OutputPlan(
        name,
        IntStream.range(0, groups.size())
            .mapToObj(index -> new Shard(shardName(name, index, groups.size()), groups.get(index)))
            .toList());
  }

  public boolean sharded() {
    return shards.size() > 1;
  }

  public List<Output> outputs() {
    return shards.stream().flatMap(shard -> shard.outputs().stream()).toList();
  }

  public long bytes() {
    return shards.stream().mapToLong(Shard::bytes).sum();
  }

  public Map<String, String> fileByTensor() {
    Map<String, String> files = new LinkedHashMap<>();
    shards.forEach(
        shard -> shard.outputs().forEach(output -> files.put(output.name(), shard.name())));
    return files;
  }

  private static String shardName(String name, int index, int count) {
    int dot = name.lastIndexOf('.');
    return count == 1
        ? name
        : name.substring(0, dot)
            + String.format(Locale.ROOT, "-%05d-of-%05d", index + 1, count)
            + name.substring(dot);
  }
}
