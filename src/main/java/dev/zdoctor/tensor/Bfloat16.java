package dev.zdoctor.tensor;

/** Conversions of bf16, the upper half of an fp32. */
public final class Bfloat16 {
  private static final short NAN = 0x7fc0;

  private Bfloat16() {}

  public static float widen(short bits) {
    return Float.intBitsToFloat(bits << 16);
  }

  public static short narrow(float value) {
    int bits = Float.floatToRawIntBits(value);
    return Float.isNaN(value) ? NAN : (short) ((bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16);
  }
}
