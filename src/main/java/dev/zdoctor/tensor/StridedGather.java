package dev.zdoctor.tensor;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Copies an element range of a strided view. The view is halved into boxes until a box lies inside
 * the range and is dense in the storage, so a transposed matrix costs a read per column, not per
 * element.
 */
final class StridedGather {
  private static final int WINDOW_ELEMENTS = 1 << 16;
  private static final int ALWAYS_DENSE_ELEMENTS = 256;
  private static final int DENSITY = 4;

  private final Stored view;

  private final int width;
  private final long first;
  private final long end;
  private final ByteBuffer target;
  private final StorageReader reader;
  private final ByteBuffer window;
  private final long[] extents;
  private final long[] strides;
  private final long[] steps;

  StridedGather(Stored view, Tensor tensor, long first, ByteBuffer target, StorageReader reader) {
    this.view = view;

    this.width = tensor.dtype().bytes();
    this.first = first;
    this.end = first + target.limit() / width;
    this.target = target;
    this.reader = reader;
    this.window = ByteBuffer.allocate((int) longestSpan(end - first) * width);
    // Dimensions of size 1 would only deepen the walk to each element.
    Shape shape = tensor.shape();
    int[] kept = IntStream.range(0, shape.rank()).filter(each -> shape.get(each) > 1).toArray();
    this.extents = Arrays.stream(kept).mapToLong(shape::get).toArray();
    this.strides = Arrays.stream(kept).mapToLong(view.strides()::get).toArray();
    this.steps = Arrays.stream(kept).mapToLong(each -> shape.elementsFrom(each + 1)).toArray();
  }

  void run() {
    gather(0, view.offset());
  }

  /**
   * Handles the box of the current extents whose corner has these row-major and storage indexes.
   */
  private void gather(long element, long stored) {
    long lastElement = element;
    long span = 1;
    long count = 1;
    int outermost = -1;
    int widest = -1;
    for (int dimension = extents.length - 1; dimension >= 0; dimension--) {
      lastElement += (extents[dimension] - 1) * steps[dimension];
      span += (extents[dimension] - 1) * strides[dimension];
      count *= extents[dimension];
      if (extents[dimension] > 1) {
        outermost = dimension;
        widest = widest < 0 || strides[dimension] > strides[widest] ? dimension : widest;
      }
    }
    if (lastElement < first || element >= end) {
      return;
    }
    if (element < first || lastElement >= end) {
      halve(outermost, element, stored);
    } else if (span > longestSpan(count)) {
      halve(widest, element, stored);
    } else {
      reader.readScattered(view.storage(), stored * width, window.slice(0, (int) span * width));
      copy(0, element - first, 0);
    }
  }

  private void halve(int dimension, long element, long stored) {
    long extent = extents[dimension];
    long half = extent / 2;
    extents[dimension] = half;
    gather(element, stored);
    extents[dimension] = extent - half;
    gather(element + half * steps[dimension], stored + half * strides[dimension]);
    extents[dimension] = extent;
  }

  private void copy(int dimension, long to, long from) {
    if (dimension == extents.length) {
      target.put((int) to * width, window.array(), (int) from * width, width);
      return;
    }

    for (long index = 0; index < extents[dimension]; index++) {
      copy(dimension + 1, to + index * steps[dimension], from + index * strides[dimension]);
    }
  }

  /** How much of the storage one read may take in for the sake of this many elements. */
  private static long longestSpan(long count) {
    return Math.min(WINDOW_ELEMENTS, Math.max(ALWAYS_DENSE_ELEMENTS, DENSITY * count));
  }
}
