package dev.zdoctor.tensor;

import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.List;

/** Parts that lie side by side along one dimension, and agree in all the others. */
public record Joined(int dimension, List<Tensor> parts) implements Recipe {

  /** Throws {@link IllegalArgumentException} if the parts do not fit together. */
  public static Tensor of(String name, int dimension, List<Tensor> parts) {
    Tensor first = parts.get(0);
    long size = 0;
    for (Tensor part : parts) {
      if (part.dtype() != first.dtype()
          || dimension >= part.shape().rank()
          || !part.shape().with(dimension, 0).equals(first.shape().with(dimension, 0))) {
        throw new IllegalArgumentException(
            "the parts of " + name + " do not fit together along dimension " + dimension);
      }
      size += part.shape().get(dimension);
    }
    return new Tensor(
        name,
        first.dtype(),
        first.shape().with(dimension, size),
        first.role(),
        new Joined(dimension, List.copyOf(parts)));
  }

  /**
   * The parts' elements one after another, as a vector. If floating dtypes differ, as after a merge
   * into some of the parts, the result is computed.
   */
  public static Tensor endToEnd(String name, List<Tensor> parts) {
    List<Tensor> flat =
        parts.stream().map(part -> part.slice(part.name(), 0, Shape.of(part.elements()))).toList();
    DType dtype =
        flat.stream()
            .map(Tensor::dtype)
            .reduce((one, other) -> one.holds(other) ? one : other.holds(one) ? other : DType.F32)
            .orElseThrow();
    return new Tensor(
        name,
        dtype,
        Shape.of(flat.stream().mapToLong(Tensor::elements).sum()),
        flat.stream().map(Tensor::role).min(Comparator.naturalOrder()).orElseThrow(),
        new Joined(0, flat));
  }

  /** Each part's share of any range is contiguous in that part, so it costs one read. */
  @Override
  public void fill(Tensor self, long first, ByteBuffer target, StorageReader reader) {
    int width = self.dtype().bytes();
    long end = first + target.limit() / width;
    long row = self.shape().elementsFrom(dimension);
    long column = 0;
    for (Tensor part : parts) {
      long partRow = part.shape().elementsFrom(dimension);
      long from = first / row * partRow + Math.min(Math.max(first % row - column, 0), partRow);
      long to = end / row * partRow + Math.min(Math.max(end % row - column, 0), partRow);
      if (from < to) {
        int bytes = (int) (to - from) * width;
        if (from / partRow == (to - 1) / partRow) {
          long place = from / partRow * row + column + from % partRow - first;
          part.fill(from, target.slice((int) place * width, bytes), reader);
        } else {
          ByteBuffer rows = ByteBuffer.allocate(bytes);
          part.fill(from, rows, reader);
          for (long element = from; element < to; ) {
            long run = Math.min(to - element, partRow - element % partRow);
            long place = element / partRow * row + column + element % partRow - first;
            target.put(
                (int) place * width, rows, (int) (element - from) * width, (int) run * width);
            element += run;
          }
        }
      }
      column += partRow;
    }
  }
}
