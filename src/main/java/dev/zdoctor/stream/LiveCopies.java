package dev.zdoctor.stream;

import dev.zdoctor.tensor.Elements;
import dev.zdoctor.tensor.Recipe;
import dev.zdoctor.tensor.Tensor;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The 16-bit copies that masters must round to. They are compared while the masters pass, which
 * spares a second read of those.
 */
final class LiveCopies {
  /** Stands in place of a count. */
  static final long DISAGREED = -1;

  private final IdentityHashMap<Recipe, Tensor> byMaster = new IdentityHashMap<>();
  private final Map<String, Long> agreed = new ConcurrentHashMap<>();

  void expect(List<Streamer.Pair> pairs) {
    pairs.stream()
        .filter(
            pair ->
                pair.left().dtype().floating()
                    && pair.right().dtype().floating()
                    && pair.left().shape().equals(pair.right().shape()))
        .forEach(pair -> byMaster.put(pair.left().recipe(), pair.right()));
  }

  /** The same elements of the copy, if the tensor is a master or a run of one. */
  Optional<Elements> of(Tensor tensor, long first, int count) {
    Tensor copy = byMaster.get(tensor.recipe());
    if (copy != null) {
      return Optional.of(new Elements(copy, first, count));
    }
    return tensor.recipe() instanceof Recipe.Sliced sliced
        ? of(sliced.whole(), sliced.start() + first, count)
        : Optional.empty();
  }

  /** Takes, by the copy's name, how many elements had its very bytes. */
  void credit(Map<String, Long> counts) {
    counts.forEach((name, count) -> agreed.merge(name, count, LiveCopies::sum));
  }

  static long sum(long first, long second) {
    return Math.min(first, second) < 0 ? DISAGREED : first + second;
  }

  @SuppressWarnings("ReferenceEquality") // Equality would walk every rank's partition.
  boolean areProvedEqual(Streamer.Pair pair) {
    Tensor copy = byMaster.get(pair.left().recipe());
    return copy != null
        && copy.recipe() == pair.right().recipe()
        && agreed.getOrDefault(copy.name(), 0L) >= copy.elements();
  }
}
