package dev.zdoctor.engine;

import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;

/**
 * The hot loops in Java. Each copies a batch into an int array and does one branch-free thing to
 * it, which is the form that the JIT compiler turns into vector instructions. Buffers are
 * little-endian.
 */
final class Lanes {
  private static final int BATCH = 2048;
  private static final int INFINITY = 0x7f800000;
  private static final ThreadLocal<Lanes> OWN = ThreadLocal.withInitial(Lanes::new);

  private final int[] words = new int[BATCH];
  private final int[] results = new int[BATCH];
  private final short[] halves = new short[BATCH];

  private Lanes() {}

  /** The highest bits of any 32-bit value, without its sign. */
  static int largest32(ByteBuffer values) {
    return OWN.get().largest(values.asIntBuffer(), false);
  }

  /** The highest bits of any 16-bit value, without its sign. */
  static int largest16(ByteBuffer values) {
    int last = values.getShort(values.limit() - Short.BYTES) & 0x7fff;
    return Math.max(last, OWN.get().largest(values.asIntBuffer(), true));
  }

  static void narrowToBfloat16(ByteBuffer values, ByteBuffer target) {
    OWN.get().narrow(values.asIntBuffer(), target.asShortBuffer());
  }

  static void widenBfloat16(ByteBuffer values, ByteBuffer target) {
    OWN.get().widen(values.asShortBuffer(), target.asIntBuffer());
  }

  static void addScaled(float[] sums, float[] values, float factor) {
    for (int index = 0; index < sums.length; index++) {
      sums[index] += factor * values[index];
    }
  }

  private int largest(IntBuffer values, boolean paired) {
    Arrays.fill(results, 0);
    while (values.hasRemaining()) {
      int count = Math.min(BATCH, values.remaining());
      values.get(words, 0, count);
      if (paired) {
        keepLargestOfPairs(words, results, count);
      } else {
        keepLargest(words, results, count);
      }
    }
    int largest = 0;
    for (int result : results) {
      largest = Math.max(largest, result);
    }
    return largest;
  }

  private void narrow(IntBuffer values, ShortBuffer target) {
    while (values.hasRemaining()) {
      int count = Math.min(BATCH, values.remaining());
      values.get(words, 0, count);
      round(words, count);
      pack(words, halves, count);
      target.put(halves, 0, count);
    }
  }

  private void widen(ShortBuffer values, IntBuffer target) {
    while (values.hasRemaining()) {
      int count = Math.min(BATCH, values.remaining());
      values.get(halves, 0, count);
      unpack(halves, words, count);
      target.put(words, 0, count);
    }
  }

  private static void keepLargest(int[] values, int[] largest, int count) {
    for (int index = 0; index < count; index++) {
      largest[index] = larger(largest[index], values[index] & 0x7fffffff);
    }
  }

  private static void keepLargestOfPairs(int[] values, int[] largest, int count) {
    for (int index = 0; index < count; index++) {
      largest[index] =
          larger(largest[index], larger(values[index] & 0x7fff, (values[index] >>> 16) & 0x7fff));
    }
  }

  /** Of two numbers that are not negative. Java 17 does not vectorise Math.max on ints. */
  private static int larger(int first, int second) {
    int difference = first - second;
    return first - (difference & (difference >> 31));
  }

  /** {@link Bfloat16#narrow} without its branch. */
  private static void round(int[] values, int count) {
    for (int index = 0; index < count; index++) {
      int bits = values[index];
      int isNan = (INFINITY - (bits & 0x7fffffff)) >> 31;
      int rounded = (bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16;
      values[index] = rounded ^ ((rounded ^ Bfloat16.NAN) & isNan);
    }
  }

  private static void pack(int[] values, short[] target, int count) {
    for (int index = 0; index < count; index++) {
      target[index] = (short) values[index];
    }
  }

  private static void unpack(short[] values, int[] target, int count) {
    for (int index = 0; index < count; index++) {
      target[index] = values[index] << 16;
    }
  }
}
