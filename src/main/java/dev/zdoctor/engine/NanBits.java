package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.zdoctor.tensor.DType;
import java.nio.ByteBuffer;

/**
 * The bits that a cast gives a NaN. PyTorch's differ between CUDA, its vector loops and their
 * scalar tails, so they are set here afterwards: a NaN keeps its sign and what fits of its payload,
 * and becomes quiet, but in bf16 it is always 0x7fc0.
 */
final class NanBits {
  private static final long BFLOAT16_NAN = 0x7fc0;

  private NanBits() {}

  /** Rewrites the NaNs among converted values. A computed NaN has neither sign nor payload. */
  static void settle(Batch batch, Operations.Conversion conversion, ByteBuffer output) {
    DType to = conversion.to();
    ByteBuffer target =
        output
            .slice(conversion.start(), conversion.end() - conversion.start())
            .order(LITTLE_ENDIAN);
    DType from = conversion.values().dtype();
    ByteBuffer source =
        conversion.values() instanceof Operand.Read read ? batch.joined(read) : null;
    if (source != null && from == to) {
      return;
    }
    for (int index = 0; index < target.limit() / to.bytes(); index++) {
      if ((get(to, target, index) & ~sign(to)) > infinity(to)) {
        put(
            to,
            target,
            index,
            cast(from, source == null ? quiet(from) : get(from, source, index), to));
      }
    }
  }

  private static long cast(DType from, long bits, DType to) {
    if (to == DType.BF16) {
      return BFLOAT16_NAN;
    }
    if (from == DType.BF16 && to == DType.F32) {
      return bits << Short.SIZE;
    }
    long payload = (bits << (Long.SIZE - fraction(from))) >>> (Long.SIZE - fraction(to));
    return ((bits & sign(from)) == 0 ? 0 : sign(to)) | quiet(to) | payload;
  }

  private static int fraction(DType dtype) {
    return switch (dtype) {
      case F64 -> 52;
      case F32 -> 23;
      case F16 -> 10;
      default -> 7;
    };
  }

  private static long sign(DType dtype) {
    return 1L << (dtype.bytes() * Byte.SIZE - 1);
  }

  private static long infinity(DType dtype) {
    return sign(dtype) - (1L << fraction(dtype));
  }

  private static long quiet(DType dtype) {
    return infinity(dtype) | (1L << (fraction(dtype) - 1));
  }

  private static long get(DType dtype, ByteBuffer values, int index) {
    return switch (dtype) {
      case F64 -> values.getLong(index * Long.BYTES);
      case F32 -> Integer.toUnsignedLong(values.getInt(index * Integer.BYTES));
      default -> Short.toUnsignedLong(values.getShort(index * Short.BYTES));
    };
  }

  private static void put(DType dtype, ByteBuffer values, int index, long bits) {
    switch (dtype) {
      case F64 -> values.putLong(index * Long.BYTES, bits);
      case F32 -> values.putInt(index * Integer.BYTES, (int) bits);
      default -> values.putShort(index * Short.BYTES, (short) bits);
    }
  }
}
