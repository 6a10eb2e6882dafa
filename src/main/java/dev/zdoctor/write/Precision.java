package dev.zdoctor.write;

import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.OutputTensor;
import dev.zdoctor.tensor.Tensor;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Chooses the dtype in which each tensor is written. */
public final class Precision {
  /** Exports do not tell buffers from parameters, so the usual ones are known by name. */
  private static final Pattern KNOWN_BUFFER =
      Pattern.compile(".*(running_mean|running_var|inv_freq|masked_bias|e_score_correction_bias)");

  private Precision() {}

  /**
   * Parameters take the dtype. Floating buffers and pinned parameters are only ever widened to it.
   */
  public static List<OutputTensor> apply(
      List<Tensor> tensors, DType dtype, Predicate<String> pinned) {
    return tensors.stream()
        .map(
            tensor -> {
              boolean mayNarrow =
                  tensor.dtype().floating() && !isBuffer(tensor) && !pinned.test(tensor.name());
              return new OutputTensor(
                  tensor, mayNarrow || dtype.holds(tensor.dtype()) ? dtype : tensor.dtype());
            })
        .toList();
  }

  private static boolean isBuffer(Tensor tensor) {
    return tensor.role() == Tensor.Role.BUFFER
        || (tensor.role() == Tensor.Role.UNKNOWN && KNOWN_BUFFER.matcher(tensor.name()).matches());
  }
}
