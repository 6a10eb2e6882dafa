package dev.zdoctor.engine;

import java.nio.ByteBuffer;

/**
 * Conversions of bf16, the upper half of an fp32. They are in Java because the dtype aborts DJL's
 * JNI layer.
 */
final class Bfloat16 {
  private static final short NAN = 0x7fc0;

  private Bfloat16() {}

  static float widen(short bits) {
    return Float.intBitsToFloat(bits << 16);
  }

  static short narrow(float value) {
    int bits = Float.floatToRawIntBits(value);
    return Float.isNaN(value) ? NAN : (short) ((bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16);
  }

  static void widen(ByteBuffer values, ByteBuffer target) {
    int count = values.limit() / Short.BYTES;
    for (int index = 0; index < count; index++) {
      target.putInt(index * Float.BYTES, values.getShort(index * Short.BYTES) << 16);
    }
  }

  static void narrow(ByteBuffer values, ByteBuffer target) {
    int count = values.limit() / Float.BYTES;
    for (int index = 0; index < count; index++) {
      target.putShort(index * Short.BYTES, narrow(values.getFloat(index * Float.BYTES)));
    }
  }
}
