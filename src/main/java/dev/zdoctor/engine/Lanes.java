package dev.zdoctor.engine;

import dev.zdoctor.tensor.Bfloat16;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;

/**
 * The hot loops in Java. Each copies a batch into an array and does one branch-free thing to it,
 * which is the form that the JIT compiler turns into vector instructions. Buffers are
 * little-endian.
 */
final class Lanes {
  private static final int BATCH = 2048;
  private static final ThreadLocal<Lanes> OWN = ThreadLocal.withInitial(Lanes::new);

  private final int[] words = new int[BATCH];
  private final int[] results = new int[BATCH];
  private final long[] pairs = new long[BATCH];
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

  /** Of values that are 2 or 4 bytes wide. */
  static boolean hasSignBit(ByteBuffer values, int width) {
    int signs = width == Short.BYTES ? 0x80008000 : 0x80000000;
    return values.get(values.limit() - 1) < 0
        || (OWN.get().union(values.asIntBuffer()) & signs) != 0;
  }

  static void narrowToBfloat16(ByteBuffer values, ByteBuffer target) {
    OWN.get().narrow(values.asLongBuffer(), target.asIntBuffer());
    // An odd count leaves the last value without a partner.
    target.putShort(
        values.limit() / 2 - Short.BYTES,
        Bfloat16.narrow(values.getFloat(values.limit() - Float.BYTES)));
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
    int used = Math.min(BATCH, values.remaining());
    Arrays.fill(results, 0, used, 0);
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
    for (int index = 0; index < used; index++) {
      largest = Math.max(largest, results[index]);
    }
    return largest;
  }

  private int union(IntBuffer values) {
    int bits = 0;
    while (values.hasRemaining()) {
      int count = Math.min(BATCH, values.remaining());
      values.get(words, 0, count);
      bits |= union(words, count);
    }
    return bits;
  }

  private static int union(int[] values, int count) {
    int bits = 0;
    for (int index = 0; index < count; index++) {
      bits |= values[index];
    }
    return bits;
  }

  private void narrow(LongBuffer values, IntBuffer target) {
    while (values.hasRemaining()) {
      int count = Math.min(BATCH, values.remaining());
      values.get(pairs, 0, count);
      clearNanPayloads(pairs, count);
      round(pairs, count);
      pack(pairs, words, count);
      target.put(words, 0, count);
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

  /**
   * Each long is two floats. A NaN's low bits could carry into its neighbour, or round it to
   * infinity.
   */
  private static void clearNanPayloads(long[] values, int count) {
    for (int index = 0; index < count; index++) {
      long bits = values[index];
      long signs = ((bits & 0x7fffffff_7fffffffL) + 0x007fffff_007fffffL) & 0x80000000_80000000L;
      values[index] = bits ^ ((bits ^ 0x7fc00000_7fc00000L) & ((signs << 1) - (signs >>> 31)));
    }
  }

  /** {@link Bfloat16#narrow} on both floats of each long, into its low half. */
  private static void round(long[] values, int count) {
    for (int index = 0; index < count; index++) {
      long bits = values[index];
      long rounded = bits + 0x00007fff_00007fffL + ((bits >>> 16) & 0x00000001_00000001L);
      values[index] = ((rounded >>> 16) & 0xffff) | ((rounded >>> 48) << 16);
    }
  }

  private static void pack(long[] values, int[] target, int count) {
    for (int index = 0; index < count; index++) {
      target[index] = (int) values[index];
    }
  }

  private static void unpack(short[] values, int[] target, int count) {
    for (int index = 0; index < count; index++) {
      target[index] = values[index] << 16;
    }
  }
}
