package dev.zdoctor.deepspeed;

import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Tensor;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The optimizer's state for one flat tensor, on all ranks: a group below stage 3, and a sub-group
 * at stage 3.
 *
 * @param index the tensor's number in the optimizer
 */
public record FlatState(int index, Cut cut, List<OptimizerState> holders) {
  /** The keys that any rank has. */
  public Set<String> keys() {
    Set<String> keys = new LinkedHashSet<>();
    holders.forEach(holder -> keys.addAll(holder.inner().entry(index).keys()));
    return keys;
  }

  /** Those under which the optimizer keeps one value for each weight. Muon's have other lengths. */
  public List<String> keysPerWeight() {
    return holders.get(0).inner().usesMuon()
        ? List.of()
        : keys().stream()
            .filter(
                key ->
                    holders.stream()
                        .flatMap(holder -> tensor(holder, key).stream())
                        .anyMatch(
                            tensor ->
                                InnerState.isAlwaysPerWeight(key)
                                    || tensor.shape().equals(Shape.of(cut.length()))))
            .toList();
  }

  public Optional<Tensor> tensor(OptimizerState holder, String key) {
    return Optional.ofNullable(holder.inner().entry(index).tensors().get(key));
  }

  /** Whether its ranks' records show that round robin was on, or off. */
  public Optional<Boolean> showsRoundRobin() {
    return cut instanceof FlatCut flat
        ? new FlatGroup(index, flat, holders).showsRoundRobin()
        : Optional.empty();
  }

  /** Whether a tensor has the length of a rank's partition. */
  boolean fits(int rank, Tensor tensor) {
    long least =
        cut instanceof FlatCut flat && holders.get(rank).inner().elastic()
            ? flat.realElements(rank)
            : cut.length();
    return !tensor.isPlaceholder()
        && tensor.elements() >= least
        && tensor.elements() <= cut.length();
  }
}
