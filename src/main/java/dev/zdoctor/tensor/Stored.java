package dev.zdoctor.tensor;

import dev.zdoctor.io.Storage;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/**
 * A view of a storage.
 *
 * @param offset the first element's index in the storage
 * @param strides in elements; empty when the view is row-major and has no gaps
 */
public record Stored(Storage storage, long offset, List<Long> strides) implements Recipe {

  public static Stored contiguous(Storage storage, long offset) {
    return new Stored(storage, offset, List.of());
  }

  /** Throws {@link IllegalArgumentException} if the view reaches outside the storage. */
  public static Stored view(
      Storage storage, DType dtype, long offset, Shape shape, List<Long> strides) {
    if (strides.size() != shape.rank() || offset < 0) {
      throw new IllegalArgumentException("a view of " + storage.entry() + " is malformed");
    }
    if (shape.elements() == 0) {
      // torch lets an empty view start anywhere.
      return contiguous(storage, Math.min(offset, storage.length() / dtype.bytes()));
    }
    boolean rowMajor = true;
    double last = (double) offset;
    for (int dimension = 0; dimension < shape.rank(); dimension++) {
      long size = shape.get(dimension);
      long stride = strides.get(dimension);
      rowMajor &= size == 1 || stride == shape.elementsFrom(dimension + 1);
      last += stride < 0 ? Double.POSITIVE_INFINITY : (double) (size - 1) * (double) stride;
    }
    if ((last + 1) * dtype.bytes() > (double) storage.length()) {
      throw new IllegalArgumentException(
          "a tensor of shape " + shape + " reaches past the end of " + storage.entry());
    }
    return rowMajor
        ? contiguous(storage, offset)
        : new Stored(storage, offset, List.copyOf(strides));
  }

  @Override
  public void fill(Tensor self, long first, ByteBuffer target, StorageReader reader) {
    int width = self.dtype().bytes();
    if (strides.isEmpty()) {
      reader.read(storage, (offset + first) * width, target.duplicate());
    } else {
      new StridedGather(this, self, first, target, reader).run();
    }
    if (storage.order() == ByteOrder.BIG_ENDIAN) {
      reverseEach(target, self.dtype().numberBytes());
    }
  }

  private static void reverseEach(ByteBuffer elements, int width) {
    for (int start = 0; start < elements.limit(); start += width) {
      for (int low = start, high = start + width - 1; low < high; low++, high--) {
        byte swapped = elements.get(low);
        elements.put(low, elements.get(high)).put(high, swapped);
      }
    }
  }
}
