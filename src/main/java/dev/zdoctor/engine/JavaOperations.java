package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.zdoctor.model.DType;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.Arrays;

/** The engine's twin in plain Java: for bf16, and for hosts where libtorch cannot load. */
public final class JavaOperations implements Operations {

  @Override
  public String description() {
    return "Java on cpu";
  }

  @Override
  public Scan scan(DType dtype, ByteBuffer values) {
    ByteBuffer bytes = ordered(values);
    double largest = dtype == DType.F64 ? Double.NaN : largestByBits(dtype, bytes);
    return Double.isFinite(largest) ? new Scan(0, 0, largest) : count(dtype, bytes);
  }

  /** Without their signs, floats order as their bits do, with infinity and NaN on top. */
  private static double largestByBits(DType dtype, ByteBuffer values) {
    if (dtype == DType.F32) {
      return Float.intBitsToFloat(Lanes.largest32(values));
    }
    int largest = Lanes.largest16(values);
    return dtype == DType.BF16 ? Bfloat16.widen((short) largest) : Float16.widen((short) largest);
  }

  private static Scan count(DType dtype, ByteBuffer values) {
    long notANumber = 0;
    long infinite = 0;
    double largest = 0;
    for (int at = 0; at < values.limit(); at += dtype.bytes()) {
      double value = get(dtype, values, at);
      if (Double.isNaN(value)) {
        notANumber++;
      } else if (Double.isInfinite(value)) {
        infinite++;
      } else {
        largest = Math.max(largest, Math.abs(value));
      }
    }
    return new Scan(notANumber, infinite, largest);
  }

  @Override
  public void cast(DType from, ByteBuffer values, DType to, ByteBuffer target) {
    ByteBuffer source = ordered(values);
    ByteBuffer result = ordered(target);
    if (from == DType.F32 && to == DType.BF16) {
      Lanes.narrowToBfloat16(source, result);
    } else if (from == DType.BF16 && to == DType.F32) {
      Lanes.widenBfloat16(source, result);
    } else {
      for (int index = 0; index < source.limit() / from.bytes(); index++) {
        put(to, result, index * to.bytes(), get(from, source, index * from.bytes()));
      }
    }
  }

  @Override
  public double largestDifference(DType dtype, ByteBuffer first, ByteBuffer second) {
    ByteBuffer left = ordered(first);
    ByteBuffer right = ordered(second);
    double largest = 0;
    for (int at = 0; at < left.limit(); at += dtype.bytes()) {
      double one = get(dtype, left, at);
      double other = get(dtype, right, at);
      if (Double.isNaN(one) != Double.isNaN(other)) {
        return Double.POSITIVE_INFINITY;
      }
      if (one < other || one > other) {
        largest = Math.max(largest, Math.abs(one - other));
      }
    }
    return largest;
  }

  @Override
  public void addProduct(
      ByteBuffer block, ByteBuffer left, ByteBuffer right, int rank, float scale) {
    FloatBuffer sums = ordered(block).asFloatBuffer();
    FloatBuffer lefts = ordered(left).asFloatBuffer();
    FloatBuffer rights = ordered(right).asFloatBuffer();
    float[] product = new float[rights.limit() / rank];
    float[] row = new float[product.length];
    for (int start = 0; start < sums.limit(); start += row.length) {
      Arrays.fill(product, 0);
      for (int index = 0; index < rank; index++) {
        rights.get(index * row.length, row);
        Lanes.addScaled(product, row, lefts.get());
      }
      sums.get(start, row);
      Lanes.addScaled(row, product, scale);
      sums.put(start, row);
    }
  }

  private static double get(DType dtype, ByteBuffer values, int at) {
    return switch (dtype) {
      case F64 -> values.getDouble(at);
      case F32 -> values.getFloat(at);
      case BF16 -> Bfloat16.widen(values.getShort(at));
      case F16 -> Float16.widen(values.getShort(at));
      default -> throw new IllegalArgumentException(dtype + " is not floating");
    };
  }

  /** PyTorch, too, narrows fp64 to 16 bits by way of fp32. */
  private static void put(DType dtype, ByteBuffer target, int at, double value) {
    switch (dtype) {
      case F64 -> target.putDouble(at, value);
      case F32 -> target.putFloat(at, (float) value);
      case BF16 -> target.putShort(at, Bfloat16.narrow((float) value));
      case F16 -> target.putShort(at, Float16.narrow((float) value));
      default -> throw new IllegalArgumentException(dtype + " is not floating");
    }
  }

  private static ByteBuffer ordered(ByteBuffer bytes) {
    return bytes.duplicate().order(LITTLE_ENDIAN);
  }
}
