package dev.zdoctor.stream;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.zdoctor.engine.Batch;
import dev.zdoctor.engine.Operand;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Recipe;
import dev.zdoctor.tensor.StorageReader;
import dev.zdoctor.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the bytes of one {@link Batch} after another, for one thread.
 *
 * <p>For an engine that joins, the slices of partitioned tensors are read last and in the order in
 * which they are stored. A rank's share of many tensors then takes one read.
 */
final class Stage {
  private static final int ALIGNMENT = 64;

  private final boolean joins;
  private final List<Integer> starts = new ArrayList<>();
  private final IdentityHashMap<Tensor, List<Slice>> slicesByPartition = new IdentityHashMap<>();
  private final List<Tensor> partitions = new ArrayList<>();
  private ByteBuffer buffer = ByteBuffer.allocateDirect(0);
  private int length;

  /** The tensor that the buffer starts with, which the next batch need not read again. */
  private @Nullable Tensor kept;

  /** A reader verifies only what it has read itself, so no other may use the kept bytes. */
  private @Nullable StorageReader keptFor;

  private record Slice(int number, long first, int count) {}

  Stage(boolean joins) {
    this.joins = joins;
  }

  /** A run of a stored tensor's elements. */
  Operand.Read add(Tensor tensor, long first, int count, StorageReader reader) {
    if (!joins || !(tensor.recipe() instanceof Recipe.Partitioned partitioned)) {
      return addRuns(tensor, first, count, 1, 0, reader);
    }
    List<Operand.Piece> pieces = new ArrayList<>();
    partitioned.forEachSlice(
        first,
        count,
        (partition, start, elements, done) -> {
          pieces.add(new Operand.Piece(starts.size(), elements));
          slicesOf(partition).add(new Slice(starts.size(), start, elements));
          starts.add(-1);
        });
    return new Operand.Read(tensor.dtype(), pieces);
  }

  /** Runs of one length that start a stride apart, as some columns of a matrix do. */
  Operand.Read addRuns(
      Tensor tensor, long first, int count, int runs, long stride, StorageReader reader) {
    int bytes = Math.multiplyExact(count, tensor.dtype().bytes());
    int start = reserve(Math.multiplyExact(runs, bytes));
    for (int run = 0; run < runs; run++) {
      tensor.fill(first + run * stride, buffer.slice(start + run * bytes, bytes), reader);
    }
    return piece(tensor.dtype(), start, runs * count);
  }

  /** A whole tensor that the next batch is likely to start with too. */
  @SuppressWarnings("ReferenceEquality") // Equality would walk every rank's partition.
  Operand.Read addRecurring(Tensor tensor, StorageReader reader) {
    int count = Math.toIntExact(tensor.elements());
    boolean isFirst = length == 0;
    if (isFirst && kept == tensor && keptFor == reader) {
      length = (int) tensor.bytes();
      return piece(tensor.dtype(), 0, count);
    }
    Operand.Read read = addRuns(tensor, 0, count, 1, 0, reader);
    if (isFirst) {
      kept = tensor;
      keptFor = reader;
    }
    return read;
  }

  Operand.Read add(double[] values) {
    int start = reserve(values.length * Double.BYTES);
    buffer
        .slice(start, values.length * Double.BYTES)
        .order(LITTLE_ENDIAN)
        .asDoubleBuffer()
        .put(values);
    return piece(DType.F64, start, values.length);
  }

  /** The bytes of what was added, but for slices that are still to be read. */
  int length() {
    return length;
  }

  /** Ends a batch, which is valid until more is added. */
  Batch finish(StorageReader reader) {
    partitions.forEach(partition -> read(partition, slicesOf(partition), reader));
    Batch batch = new Batch(buffer.slice(0, length), List.copyOf(starts));
    clear();
    return batch;
  }

  /** Forgets a batch that a failure left unfinished. */
  void clear() {
    partitions.clear();
    slicesByPartition.clear();
    starts.clear();
    length = 0;
  }

  private void read(Tensor partition, List<Slice> slices, StorageReader reader) {
    int width = partition.dtype().bytes();
    slices.sort(Comparator.comparingLong(Slice::first));
    for (int from = 0, to; from < slices.size(); from = to) {
      long first = slices.get(from).first();
      long end = first;
      for (to = from; to < slices.size() && slices.get(to).first() == end; to++) {
        end += slices.get(to).count();
      }
      int bytes = (int) (end - first) * width;
      int start = reserve(bytes);
      partition.fill(first, buffer.slice(start, bytes), reader);
      slices
          .subList(from, to)
          .forEach(
              slice -> starts.set(slice.number(), start + (int) (slice.first() - first) * width));
    }
  }

  private List<Slice> slicesOf(Tensor partition) {
    return slicesByPartition.computeIfAbsent(
        partition,
        unused -> {
          partitions.add(partition);
          return new ArrayList<>();
        });
  }

  private Operand.Read piece(DType dtype, int start, int count) {
    starts.add(start);
    return new Operand.Read(dtype, List.of(new Operand.Piece(starts.size() - 1, count)));
  }

  private int reserve(int bytes) {
    int start = (length + ALIGNMENT - 1) & -ALIGNMENT;
    int end = Math.addExact(start, bytes);
    if (start == 0) {
      kept = null;
    }
    if (end > buffer.capacity()) {
      // An outgrown buffer is freed only by a collection, so it must be outgrown rarely.
      int capacity =
          (int)
              Math.min(
                  Math.max(end + end / 8L, 2L * buffer.capacity()),
                  Integer.MAX_VALUE - 2 * ALIGNMENT);
      buffer =
          ByteBuffer.allocateDirect(capacity + 2 * ALIGNMENT)
              .alignedSlice(ALIGNMENT)
              .put(0, buffer, 0, length);
    }
    length = end;
    return start;
  }
}
