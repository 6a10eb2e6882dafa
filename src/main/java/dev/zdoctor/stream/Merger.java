package dev.zdoctor.stream;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.zdoctor.engine.Operations;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.LowRankUpdate;
import dev.zdoctor.model.StorageReader;
import dev.zdoctor.model.Tensor;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Computes merged LoRA weights, a block of whole rows at a time. Each thread holds one factor and
 * one block.
 */
final class Merger {
  private final StorageReader reader;
  private final Operations operations;
  private final ThreadLocal<Workspace> workspaces = ThreadLocal.withInitial(Workspace::new);
  private final IdentityHashMap<Tensor, double[]> columnFactors = new IdentityHashMap<>();

  private enum Use {
    RAW,
    SPARE,
    LEFT,
    RIGHT,
    BLOCK
  }

  private static final class Workspace {
    private final Map<Use, ByteBuffer> buffers = new EnumMap<>(Use.class);
    @Nullable LowRankUpdate loaded;

    /** Keeps its contents unless it must grow. */
    ByteBuffer buffer(Use use, long bytes) {
      int size = Math.toIntExact(bytes);
      return buffers
          .compute(
              use,
              (key, old) ->
                  old != null && old.capacity() >= size
                      ? old
                      : ByteBuffer.allocateDirect(size + size / 4))
          .slice(0, size)
          .order(LITTLE_ENDIAN);
    }
  }

  Merger(StorageReader reader, Operations operations) {
    this.reader = reader;
    this.operations = operations;
  }

  void fill(LowRankUpdate update, long first, ByteBuffer target) {
    int columns = columns(update);
    long firstRow = first / columns;
    int rows = (int) ((first + target.limit() / Float.BYTES - 1) / columns - firstRow + 1);
    Tensor magnitude = update.magnitude();
    double[] factors =
        magnitude != null && update.transposed() ? columnFactors(update, magnitude) : null;
    ByteBuffer block = sum(update, firstRow, rows);
    if (factors != null) {
      scale(block, index -> factors[index % columns]);
    } else if (magnitude != null) {
      double[] squares = new double[rows];
      addSquares(block, squares, index -> index / columns);
      double[] rowFactors = factors(magnitude, firstRow, squares);
      scale(block, index -> rowFactors[index / columns]);
    }
    target.put(0, block, (int) (first - firstRow * columns) * Float.BYTES, target.limit());
  }

  /**
   * Rows of the base plus the product. As stored, that is left [rows, rank] times right [rank,
   * columns].
   */
  private ByteBuffer sum(LowRankUpdate update, long firstRow, int rows) {
    Workspace own = workspaces.get();
    int columns = columns(update);
    Tensor down = update.down();
    int rank = down == null ? 1 : (int) down.shape().get(0);
    ByteBuffer right = own.buffer(Use.RIGHT, (long) rank * columns * Float.BYTES);
    if (down == null) {
      right.putFloat(0, 1);
    } else if (!isSame(own.loaded, update)) {
      load(update.transposed() ? update.up() : down, update.transposed(), 0, rank, right);
    }
    own.loaded = update;
    ByteBuffer left = own.buffer(Use.LEFT, (long) rows * rank * Float.BYTES);
    load(
        update.transposed() && down != null ? down : update.up(),
        update.transposed(),
        firstRow,
        rows,
        left);
    ByteBuffer block = own.buffer(Use.BLOCK, (long) rows * columns * Float.BYTES);
    read(update.base(), firstRow * columns, block);
    operations.addProduct(block, left, right, rank, update.scale());
    return block;
  }

  /** Fills the target with rows of the matrix, or of its transpose. */
  private void load(Tensor matrix, boolean transposed, long firstRow, int rows, ByteBuffer target) {
    long width = matrix.shape().elementsFrom(1);
    if (!transposed) {
      read(matrix, firstRow * width, target);
      return;
    }
    int columns = (int) matrix.shape().get(0);
    ByteBuffer column = workspaces.get().buffer(Use.SPARE, (long) rows * Float.BYTES);
    for (int index = 0; index < columns; index++) {
      read(matrix, index * width + firstRow, column);
      for (int row = 0; row < rows; row++) {
        target.putFloat((row * columns + index) * Float.BYTES, column.getFloat(row * Float.BYTES));
      }
    }
  }

  private void read(Tensor tensor, long first, ByteBuffer target) {
    ByteBuffer raw =
        tensor.dtype() == DType.F32
            ? target
            : workspaces
                .get()
                .buffer(Use.RAW, (long) target.limit() / Float.BYTES * tensor.dtype().bytes());
    tensor.fill(first, raw, reader);
    if (tensor.dtype() != DType.F32) {
      operations.cast(tensor.dtype(), raw, DType.F32, target);
    }
  }

  /** Where DoRA's vectors are columns, their lengths take a pass over the whole matrix first. */
  private synchronized double[] columnFactors(LowRankUpdate update, Tensor magnitude) {
    return columnFactors.computeIfAbsent(
        magnitude,
        unused -> {
          int columns = columns(update);
          long rows = update.base().shape().get(0);
          // A fixed step keeps the sums, and so the output, independent of which thread comes
          // first.
          int step = Math.max(1, (1 << 17) / columns);
          double[] squares = new double[columns];
          for (long row = 0; row < rows; row += step) {
            addSquares(
                sum(update, row, (int) Math.min(step, rows - row)),
                squares,
                index -> index % columns);
          }
          return factors(magnitude, 0, squares);
        });
  }

  private double[] factors(Tensor magnitude, long first, double[] squares) {
    ByteBuffer lengths = workspaces.get().buffer(Use.SPARE, (long) squares.length * Float.BYTES);
    read(magnitude, first, lengths);
    return IntStream.range(0, squares.length)
        .mapToDouble(index -> lengths.getFloat(index * Float.BYTES) / Math.sqrt(squares[index]))
        .toArray();
  }

  private static void addSquares(ByteBuffer block, double[] squares, IntUnaryOperator vector) {
    for (int index = 0; index < block.limit() / Float.BYTES; index++) {
      double value = block.getFloat(index * Float.BYTES);
      squares[vector.applyAsInt(index)] += value * value;
    }
  }

  private static void scale(ByteBuffer block, IntToDoubleFunction factor) {
    for (int index = 0; index < block.limit() / Float.BYTES; index++) {
      block.putFloat(
          index * Float.BYTES,
          (float) (block.getFloat(index * Float.BYTES) * factor.applyAsDouble(index)));
    }
  }

  private static int columns(LowRankUpdate update) {
    return Math.toIntExact(update.base().shape().elementsFrom(1));
  }

  /** Equality would walk every rank's partition. */
  @SuppressWarnings("ReferenceEquality")
  private static boolean isSame(@Nullable LowRankUpdate first, LowRankUpdate second) {
    return first == second;
  }
}
