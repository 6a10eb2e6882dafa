package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.zdoctor.tensor.Bfloat16;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Float16;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Computes operands in plain Java. Every buffer here is little-endian. */
record JavaEvaluator(Batch batch) {

  ByteBuffer evaluate(Operand operand) {
    if (operand instanceof Operand.Read read) {
      return batch.joined(read);
    }
    if (operand instanceof Operand.Cast cast) {
      return in(cast.dtype(), cast.values());
    }
    int width = operand.dtype().bytes();
    if (operand instanceof Operand.Range range) {
      return evaluate(range.values())
          .slice(range.start() * width, range.count() * width)
          .order(LITTLE_ENDIAN);
    }
    ByteBuffer values = allocate(operand.count() * width);
    values.asFloatBuffer().put(rows((Operand.Rows) operand));
    return values;
  }

  private ByteBuffer in(DType dtype, Operand operand) {
    ByteBuffer values = evaluate(operand);
    if (dtype == operand.dtype()) {
      return values;
    }
    ByteBuffer target = allocate(operand.count() * dtype.bytes());
    cast(operand.dtype(), values, dtype, target);
    return target;
  }

  private float[] floats(Operand operand) {
    float[] floats = new float[operand.count()];
    in(DType.F32, operand).asFloatBuffer().get(floats);
    return floats;
  }

  private float[] rows(Operand.Rows rows) {
    if (rows instanceof Operand.Rescaled rescaled) {
      return rescale(rescaled);
    }
    return rows instanceof Operand.ColumnSquares squares
        ? squares(add(squares.sum()), squares.columns(), true)
        : add((Operand.Sum) rows);
  }

  private float[] add(Operand.Sum sum) {
    int rank = sum.rank();
    int columns = sum.columns();
    float[] sums = floats(sum.base());
    float[] left = floats(sum.left());
    float[] right = sum.right() == null ? new float[] {1} : floats(sum.right());
    if (sum.transposed()) {
      left = transpose(left, sum.rows());
      right = transpose(right, rank);
    }
    float[] product = new float[columns];
    float[] row = new float[columns];
    for (int number = 0; number < sum.rows(); number++) {
      Arrays.fill(product, 0);
      for (int index = 0; index < rank; index++) {
        System.arraycopy(right, index * columns, row, 0, columns);
        Lanes.addScaled(product, row, left[number * rank + index]);
      }
      System.arraycopy(sums, number * columns, row, 0, columns);
      Lanes.addScaled(row, product, sum.scale());
      System.arraycopy(row, 0, sums, number * columns, columns);
    }
    return sums;
  }

  private float[] rescale(Operand.Rescaled rescaled) {
    int columns = rescaled.columns();
    float[] values = add(rescaled.sum());
    Operand.Read ofColumns = rescaled.columnSquares();
    float[] squares = ofColumns == null ? squares(values, columns, false) : floats(ofColumns);
    float[] factors = floats(rescaled.lengths());
    for (int index = 0; index < factors.length; index++) {
      factors[index] /= (float) Math.sqrt(squares[index]);
    }
    for (int row = 0; row < rescaled.rows(); row++) {
      for (int column = 0; column < columns; column++) {
        values[row * columns + column] *= factors[ofColumns == null ? row : column];
      }
    }
    return values;
  }

  private static float[] squares(float[] values, int columns, boolean ofColumns) {
    double[] sums = new double[ofColumns ? columns : values.length / columns];
    for (int row = 0; row < values.length / columns; row++) {
      for (int column = 0; column < columns; column++) {
        double value = values[row * columns + column];
        sums[ofColumns ? column : row] += value * value;
      }
    }
    float[] squares = new float[sums.length];
    for (int index = 0; index < sums.length; index++) {
      squares[index] = (float) sums[index];
    }
    return squares;
  }

  private static float[] transpose(float[] values, int columns) {
    int rows = values.length / columns;
    float[] transposed = new float[values.length];
    for (int row = 0; row < rows; row++) {
      for (int column = 0; column < columns; column++) {
        transposed[column * rows + row] = values[row * columns + column];
      }
    }
    return transposed;
  }

  static void cast(DType from, ByteBuffer values, DType to, ByteBuffer target) {
    if (from == to) {
      target.put(0, values, 0, values.limit());
    } else if (from == DType.F32 && to == DType.BF16) {
      Lanes.narrowToBfloat16(values, target);
    } else if (from == DType.BF16 && to == DType.F32) {
      Lanes.widenBfloat16(values, target);
    } else {
      for (int index = 0; index < values.limit() / from.bytes(); index++) {
        put(to, target, index, get(from, values, index));
      }
    }
  }

  static double get(DType dtype, ByteBuffer values, int index) {
    return switch (dtype) {
      case F64 -> values.getDouble(index * Double.BYTES);
      case F32 -> values.getFloat(index * Float.BYTES);
      case BF16 -> Bfloat16.widen(values.getShort(index * Short.BYTES));
      case F16 -> Float16.widen(values.getShort(index * Short.BYTES));
      default -> throw new IllegalArgumentException(dtype + " is not floating");
    };
  }

  private static void put(DType dtype, ByteBuffer target, int index, double value) {
    switch (dtype) {
      case F64 -> target.putDouble(index * Double.BYTES, value);
      case F32 -> target.putFloat(index * Float.BYTES, (float) value);
      case BF16 -> target.putShort(index * Short.BYTES, Bfloat16.narrow((float) value));
      case F16 -> target.putShort(index * Short.BYTES, Float16.narrow((float) value));
      default -> throw new IllegalArgumentException(dtype + " is not floating");
    }
  }

  private static ByteBuffer allocate(int bytes) {
    return ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
  }
}
