package dev.zdoctor.tensor;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What DeepSpeed's files say about the run that saved them.
 *
 * @param layout a short name, such as "ZeRO-3"
 * @param dtype what the model computed in, which may be narrower than its masters
 * @param frozenExcluded whether frozen parameters, if there were any, were left out of the save
 * @param tellsFrozen whether the files tell frozen parameters from trained ones
 * @param liveCopies the narrower copies that the trained tensors of the same names must equal once
 *     rounded
 * @param replicas other tensor-parallel ranks' copies, which the tensors of the same names must
 *     equal
 */
public record Training(
    String layout,
    int stage,
    int worldSize,
    @Nullable Long step,
    @Nullable String version,
    DType dtype,
    boolean frozenExcluded,
    boolean tellsFrozen,
    List<Share> shares,
    List<Tensor> liveCopies,
    List<Tensor> replicas,
    SavedState state) {

  public Training named(String other) {
    return new Training(
        other,
        stage,
        worldSize,
        step,
        version,
        dtype,
        frozenExcluded,
        tellsFrozen,
        shares,
        liveCopies,
        replicas,
        state);
  }

  public Training with(List<Tensor> copies, SavedState other) {
    return new Training(
        layout,
        stage,
        worldSize,
        step,
        version,
        dtype,
        frozenExcluded,
        tellsFrozen,
        shares,
        copies,
        replicas,
        other);
  }

  /** Whether the layout's name is that of the stage alone. */
  public boolean isOnlyDataParallel() {
    return !layout.contains(",");
  }

  /** How many parameters one rank saved, without padding. */
  public record Share(int rank, long trainable, long frozen) {}
}
