package dev.zdoctor.tensor;

/**
 * Conversions of IEEE half precision, which Java 17 lacks and DJL's helper rounds unlike PyTorch.
 */
public final class Float16 {
  private static final int INFINITY = 0x7c00;
  private static final int NAN = 0x7e00;
  private static final int DROPPED_BITS = 13;
  private static final int BIAS_DIFFERENCE = (127 - 15) << 10;
  private static final float SMALLEST_NORMAL = 0x1p-14f;
  private static final float SUBNORMAL_STEP = 0x1p-24f;

  private Float16() {}

  public static float widen(short bits) {
    int magnitude = bits & 0x7fff;
    int sign = (bits & 0x8000) << 16;
    if (magnitude >= INFINITY) {
      int quiet = magnitude > INFINITY ? 0x400000 : 0;
      return Float.intBitsToFloat(sign | 0x7f800000 | quiet | (magnitude << DROPPED_BITS));
    }
    int widened =
        magnitude < 0x400
            ? Float.floatToRawIntBits(magnitude * SUBNORMAL_STEP)
            : (magnitude + BIAS_DIFFERENCE) << DROPPED_BITS;
    return Float.intBitsToFloat(sign | widened);
  }

  public static short narrow(float value) {
    int bits = Float.floatToRawIntBits(value);
    int sign = (bits >>> 16) & 0x8000;
    int magnitude = bits & 0x7fffffff;
    if (Float.isNaN(value)) {
      return (short) (sign | NAN | ((magnitude >>> DROPPED_BITS) & 0x3ff));
    }
    if (Math.abs(value) < SMALLEST_NORMAL) {
      return (short) (sign | (int) Math.rint(Math.abs(value) / SUBNORMAL_STEP));
    }
    int rounded = (magnitude + 0xfff + ((magnitude >>> DROPPED_BITS) & 1)) >>> DROPPED_BITS;
    return (short) (sign | Math.min(rounded - BIAS_DIFFERENCE, INFINITY));
  }
}
