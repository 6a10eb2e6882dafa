package dev.zdoctor.tensor;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A matrix with a LoRA adapter merged in, computed in fp32: {@code base + scale * up * down}.
 *
 * @param up of shape [outputs, rank]
 * @param down of shape [rank, inputs]; null for a bias, where it is 1
 * @param transposed whether the base is stored as [inputs, outputs]
 * @param magnitude DoRA's length for each output's vector
 */
public record LowRankUpdate(
    Tensor base,
    Tensor up,
    @Nullable Tensor down,
    float scale,
    boolean transposed,
    @Nullable Tensor magnitude)
    implements Recipe {

  public Tensor named(String name) {
    return new Tensor(name, DType.F32, base.shape(), Tensor.Role.TRAINED, this);
  }

  @Override
  public void fill(Tensor self, long first, ByteBuffer target, StorageReader reader) {
    throw new IllegalStateException(self.name() + " is computed by the engine, and cannot be read");
  }
}
