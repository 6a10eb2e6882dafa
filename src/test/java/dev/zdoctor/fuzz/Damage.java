package dev.zdoctor.fuzz;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** Changes to bytes that know nothing of their format, and the values that other changes use. */
final class Damage {
  static final List<Long> NUMBERS =
      List.of(
          0L,
          0L,
          1L,
          1L,
          2L,
          3L,
          4L,
          7L,
          64L,
          -1L,
          -2L,
          255L,
          1024L,
          65_536L,
          65_537L,
          (1L << 31) - 1,
          1L << 31,
          (1L << 32) - 1,
          1L << 32,
          1L << 40,
          1L << 50,
          1L << 62,
          Long.MAX_VALUE,
          Long.MIN_VALUE);
  static final List<String> NAMES =
      List.of(
          "",
          ".",
          "..",
          "../../escaped",
          "a/b",
          "a\0b",
          "\u001b[2J",
          "%s{0}$1\\",
          "(",
          "(.*)*x",
          "__metadata__",
          "module.",
          "_orig_mod.",
          "weight",
          "0",
          "99999999999999999999",
          "model.layers.99999999999.mlp.up_proj.weight",
          "a.lora_A.default.weight",
          "0.0.0",
          "0.19.9",
          "é".repeat(300));

  private Damage() {}

  static <T> T pick(List<T> choices, Random random) {
    return choices.get(random.nextInt(choices.size()));
  }

  static long near(long value, Random random) {
    return random.nextBoolean()
        ? pick(NUMBERS, random)
        : pick(List.of(value - 1, value + 1, value * 2, value / 2, -value), random);
  }

  /** One change, which starts from {@code from} up to {@code to}. */
  static byte[] within(byte[] original, int from, int to, Random random) {
    byte[] bytes = original.clone();
    int at = random.nextInt(from, to);
    int run = Math.min(bytes.length - at, 1 << random.nextInt(7));
    switch (random.nextInt(8)) {
      case 0 -> bytes = Arrays.copyOf(bytes, at);
      case 1 -> bytes = spliced(bytes, at, at + run, new byte[0]);
      case 2 -> bytes = spliced(bytes, at, at, Arrays.copyOfRange(bytes, at, at + run));
      case 3 -> Arrays.fill(bytes, at, at + run, (byte) (random.nextBoolean() ? 0 : -1));
      case 4 ->
          System.arraycopy(littleEndian(pick(NUMBERS, random)), 0, bytes, at, Math.min(run, 8));
      case 5 -> bytes[at] = (byte) random.nextInt();
      default -> bytes[at] ^= (byte) (1 << random.nextInt(8));
    }
    return bytes;
  }

  static byte[] anywhere(byte[] bytes, Random random) {
    return within(bytes, 0, bytes.length, random);
  }

  static byte[] spliced(byte[] bytes, int from, int to, byte[] replacement) {
    return ByteBuffer.allocate(bytes.length - (to - from) + replacement.length)
        .put(bytes, 0, from)
        .put(replacement)
        .put(bytes, to, bytes.length - to)
        .array();
  }

  static byte[] littleEndian(long value) {
    return ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN).putLong(value).array();
  }
}
