package dev.zdoctor.stream;

import dev.zdoctor.engine.Operations;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.StorageReader;
import dev.zdoctor.model.Tensor;
import java.nio.ByteBuffer;

/** Compares the same element range of two tensors, after rounding to the narrower dtype. */
record BlockComparer(StorageReader reader, Operations operations) {

  /** How many elements of either tensor, or of the dtype that holds both, fit in a block. */
  static int step(Tensor left, Tensor right, int blockBytes) {
    return blockBytes
        / Math.max(Float.BYTES, Math.max(left.dtype().bytes(), right.dtype().bytes()));
  }

  Difference compare(Tensor left, Tensor right, long first, int count, Workers.Buffers buffers) {
    if (left.dtype() != right.dtype() && right.dtype().holds(left.dtype())) {
      return compare(right, left, first, count, buffers);
    }
    DType wide = left.dtype();
    DType narrow = right.dtype();
    ByteBuffer wideValues = buffers.block(0, count * wide.bytes());
    ByteBuffer narrowValues = buffers.block(1, count * narrow.bytes());
    left.fill(first, wideValues, reader);
    right.fill(first, narrowValues, reader);
    if (wide == narrow && wideValues.equals(narrowValues)) {
      return Difference.NONE;
    }
    if (!wide.floating() || !narrow.floating()) {
      return new Difference(Difference.Degree.DIFFERENT, Double.NaN);
    }
    // Neither of bf16 and fp16 holds the other, so either may be the rounded one.
    boolean rounded =
        wide != narrow
            && (roundsTo(wide, wideValues, narrow, narrowValues, buffers)
                || (!wide.holds(narrow)
                    && roundsTo(narrow, narrowValues, wide, wideValues, buffers)));
    DType common = wide.holds(narrow) ? wide : DType.F32;
    ByteBuffer one = cast(wide, wideValues, common, buffers, 2);
    ByteBuffer other = cast(narrow, narrowValues, common, buffers, 3);
    if (rounded) {
      return one.equals(other)
          ? Difference.NONE
          : new Difference(Difference.Degree.EQUAL_AFTER_ROUNDING, 0);
    }
    double largest = operations.largestDifference(common, one, other);
    return largest == 0 ? Difference.NONE : new Difference(Difference.Degree.DIFFERENT, largest);
  }

  private boolean roundsTo(
      DType from, ByteBuffer values, DType to, ByteBuffer expected, Workers.Buffers buffers) {
    ByteBuffer rounded = cast(from, values, to, buffers, 2);
    return rounded.equals(expected) || operations.largestDifference(to, rounded, expected) == 0;
  }

  private ByteBuffer cast(
      DType from, ByteBuffer values, DType to, Workers.Buffers buffers, int block) {
    if (from == to) {
      return values;
    }
    ByteBuffer target = buffers.block(block, values.limit() / from.bytes() * to.bytes());
    operations.cast(from, values, to, target);
    return target;
  }
}
