package dev.zdoctor.engine;

import dev.zdoctor.tensor.Bfloat16;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Float16;

/**
 * What a run of floating values holds.
 *
 * @param largest the largest finite magnitude; any from above zero up to {@link #MODEST} is given
 *     as that
 * @param negative whether a value is below zero. It is looked for only in variances
 */
public record Scan(long notANumber, long infinite, double largest, boolean negative) {
  /**
   * Every dtype holds this. Below it, only zero or not matters, and that is quicker to find than a
   * maximum.
   */
  static final double MODEST = 32768;

  public static final Scan EMPTY = new Scan(0, 0, 0);

  public Scan {
    largest = largest > 0 ? Math.max(largest, MODEST) : 0;
  }

  public Scan(long notANumber, long infinite, double largest) {
    this(notANumber, infinite, largest, false);
  }

  public Scan plus(Scan other) {
    return new Scan(
        notANumber + other.notANumber,
        infinite + other.infinite,
        Math.max(largest, other.largest),
        negative || other.negative);
  }

  public boolean finite() {
    return notANumber == 0 && infinite == 0;
  }

  public boolean allZero() {
    return finite() && largest == 0;
  }

  /** Whether a finite value would round to infinity in the dtype. */
  public boolean overflows(DType dtype) {
    float value = (float) largest;
    return switch (dtype) {
      case F32 -> Float.isInfinite(value);
      case BF16 -> Float.isInfinite(Bfloat16.widen(Bfloat16.narrow(value)));
      case F16 -> Float.isInfinite(Float16.widen(Float16.narrow(value)));
      default -> false;
    };
  }
}
