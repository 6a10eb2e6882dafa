package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import ai.djl.ndarray.types.DataType;
import ai.djl.pytorch.engine.PtNDArray;
import ai.djl.pytorch.engine.PtNDManager;
import ai.djl.pytorch.jni.JniUtils;
import dev.zdoctor.tensor.DType;
import java.nio.ByteBuffer;

/**
 * Computes operands with DJL. It calls only natives that forward to an operator: those that read a
 * tensor's dtype, shape or device, as many methods of {@code NDArray} do, fail on a newer libtorch.
 */
record TorchEvaluator(TorchShim shim, PtNDManager host, TorchMemory memory, Batch batch) {
  private static final ThreadLocal<ByteBuffer> NUMBER =
      ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(Float.BYTES).order(LITTLE_ENDIAN));
  private static final long[] VECTOR = {-1};

  /** A vector in the operand's dtype. */
  PtNDArray evaluate(Operand operand) {
    if (operand instanceof Operand.Read read) {
      return join(read);
    }
    if (operand instanceof Operand.Cast cast) {
      return in(cast.dtype(), cast.values());
    }
    if (operand instanceof Operand.Range range) {
      return JniUtils.slice(
          evaluate(range.values()), 0, range.start(), (long) range.start() + range.count(), 1);
    }
    if (operand instanceof Operand.ColumnSquares squares) {
      return squares(add(squares.sum()), 0, false);
    }
    return JniUtils.reshape(
        operand instanceof Operand.Rescaled rescaled
            ? rescale(rescaled)
            : add((Operand.Sum) operand),
        VECTOR);
  }

  PtNDArray in(DType dtype, Operand operand) {
    return cast(evaluate(operand), operand.dtype(), dtype, operand.count());
  }

  PtNDArray cast(PtNDArray values, DType from, DType to, int count) {
    if (from == to) {
      return values;
    }
    if (to == DType.BF16) {
      // This dtype would abort the JVM in DJL's table of them.
      PtNDArray target = memory.allocate(count * to.bytes()).vector(to, 0, count);
      shim.copy(target, cast(values, from, DType.F32, count));
      return target;
    }
    DataType type =
        to == DType.F64 ? DataType.FLOAT64 : to == DType.F32 ? DataType.FLOAT32 : DataType.FLOAT16;
    return JniUtils.to(
        to == DType.F16 ? cast(values, from, DType.F32, count) : values,
        type,
        values.getManager().getDevice());
  }

  private PtNDArray join(Operand.Read read) {
    PtNDArray[] pieces = new PtNDArray[read.pieces().size()];
    for (int index = 0; index < pieces.length; index++) {
      Operand.Piece piece = read.pieces().get(index);
      pieces[index] = memory.input().vector(read.dtype(), batch.start(piece), piece.count());
    }
    return pieces.length == 1 ? pieces[0] : JniUtils.cat(pieces, 0);
  }

  private PtNDArray add(Operand.Sum sum) {
    PtNDArray left = matrix(sum.left(), sum.rows(), sum.transposed());
    PtNDArray product =
        sum.right() == null
            ? JniUtils.clone(left)
            : JniUtils.matmul(left, matrix(sum.right(), sum.rank(), sum.transposed()));
    // A host tensor of no dimensions reaches any device as an argument of the kernel.
    PtNDArray scale = shim.wrap(host, DType.F32, NUMBER.get().putFloat(0, sum.scale()), 0, 1);
    JniUtils.muli(product, JniUtils.reshape(scale, new long[0]));
    JniUtils.addi(product, matrix(sum.base(), sum.rows(), false));
    return product;
  }

  private PtNDArray rescale(Operand.Rescaled rescaled) {
    PtNDArray sum = add(rescaled.sum());
    Operand.Read ofColumns = rescaled.columnSquares();
    PtNDArray squares = ofColumns == null ? squares(sum, 1, true) : matrix(ofColumns, 1, false);
    PtNDArray lengths = matrix(rescaled.lengths(), ofColumns == null ? rescaled.rows() : 1, false);
    JniUtils.muli(sum, JniUtils.div(lengths, JniUtils.sqrt(squares)));
    return sum;
  }

  private static PtNDArray squares(PtNDArray matrix, long dimension, boolean keepDimension) {
    return JniUtils.sum(JniUtils.mul(matrix, matrix), new long[] {dimension}, keepDimension);
  }

  private PtNDArray matrix(Operand values, int rows, boolean transposed) {
    PtNDArray floats = in(DType.F32, values);
    return transposed
        ? JniUtils.transpose(JniUtils.reshape(floats, new long[] {-1, rows}), 0, 1)
        : JniUtils.reshape(floats, new long[] {rows, -1});
  }
}
