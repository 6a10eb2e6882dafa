package dev.zdoctor.engine;

import dev.zdoctor.tensor.DType;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Floating values, described by how to compute them from a {@link Batch}. Never empty. */
public sealed interface Operand {
  DType dtype();

  int count();

  /** A run of elements in the batch. */
  record Piece(int number, int count) {}

  /** Pieces joined in order, such as a tensor's slices from several ranks. */
  record Read(DType dtype, List<Piece> pieces) implements Operand {

    /** All of {@link Batch#of} these bytes. */
    public static Read allOf(DType dtype, ByteBuffer bytes) {
      return new Read(dtype, List.of(new Piece(0, bytes.limit() / dtype.bytes())));
    }

    @Override
    public int count() {
      int count = 0;
      for (Piece piece : pieces) {
        count += piece.count();
      }
      return count;
    }
  }

  /** Rounded to nearest even, by way of fp32, as PyTorch does. */
  record Cast(Operand values, DType dtype) implements Operand {
    @Override
    public int count() {
      return values.count();
    }
  }

  /** A run of other values. */
  record Range(Operand values, int start, int count) implements Operand {
    @Override
    public DType dtype() {
      return values.dtype();
    }
  }

  /** Whole rows of a matrix, in fp32. */
  sealed interface Rows extends Operand {
    int rows();

    int columns();

    @Override
    default DType dtype() {
      return DType.F32;
    }

    @Override
    default int count() {
      return rows() * columns();
    }
  }

  /**
   * {@code base + scale * left * right}.
   *
   * @param left of shape [rows, rank]
   * @param right of shape [rank, columns]; null for a bias, where it is 1
   * @param transposed whether both factors are stored the other way round
   */
  record Sum(Read base, Read left, @Nullable Read right, int rows, float scale, boolean transposed)
      implements Rows {
    @Override
    public int columns() {
      return base.count() / rows;
    }

    int rank() {
      return left.count() / rows;
    }
  }

  /**
   * A sum whose vectors are scaled to the given lengths, as DoRA does.
   *
   * @param columnSquares where the vectors are columns, their sums of squares over the whole
   *     matrix; null where they are rows
   */
  record Rescaled(Sum sum, Read lengths, @Nullable Read columnSquares) implements Rows {
    @Override
    public int rows() {
      return sum.rows();
    }

    @Override
    public int columns() {
      return sum.columns();
    }
  }

  /** One row: each column's sum of squares. */
  record ColumnSquares(Sum sum) implements Rows {
    @Override
    public int rows() {
      return 1;
    }

    @Override
    public int columns() {
      return sum.columns();
    }
  }
}
