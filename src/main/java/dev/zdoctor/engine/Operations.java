package dev.zdoctor.engine;

import dev.zdoctor.model.DType;
import java.nio.ByteBuffer;

/**
 * The arithmetic on chunks of floating tensors. Buffers are direct and little-endian in content,
 * are used from 0 to their limit, and are not empty. Safe for several threads.
 */
public interface Operations {

  /** What does the work, such as "PyTorch 2.7.1 on cpu". */
  String description();

  Scan scan(DType dtype, ByteBuffer values);

  /** Rounds to nearest even, as PyTorch does. */
  void cast(DType from, ByteBuffer values, DType to, ByteBuffer target);

  /**
   * The largest absolute difference. Two NaNs are equal, and one NaN is infinitely far from a
   * number.
   */
  double largestDifference(DType dtype, ByteBuffer first, ByteBuffer second);

  /**
   * Adds {@code scale * left * right} to the block in place. All are row-major fp32; left has
   * {@code rank} columns, and right as many rows.
   */
  void addProduct(ByteBuffer block, ByteBuffer left, ByteBuffer right, int rank, float scale);
}
