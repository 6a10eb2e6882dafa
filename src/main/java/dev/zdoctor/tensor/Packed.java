package dev.zdoctor.tensor;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * Runs of other tensors' elements, in the order of their places. What lies between them is zero.
 */
public record Packed(List<Packed.Span> spans) implements Recipe {
  /** {@code count} elements of the source, from {@code first} on, that lie at {@code start}. */
  public record Span(Tensor source, long first, long start, long count) {
    long end() {
      return start + count;
    }
  }

  @Override
  public void fill(Tensor self, long first, ByteBuffer target, StorageReader reader) {
    int width = self.dtype().bytes();
    long end = first + target.limit() / width;
    int filled = 0;
    for (int index = Ordered.firstWhere(spans, span -> span.end() > first);
        index < spans.size() && spans.get(index).start() < end;
        index++) {
      Span span = spans.get(index);
      long from = Math.max(first, span.start());
      int at = (int) (from - first) * width;
      target.put(filled, new byte[at - filled]);
      filled = (int) (Math.min(end, span.end()) - first) * width;
      span.source().fill(span.first() + from - span.start(), target.slice(at, filled - at), reader);
    }
    target.put(filled, new byte[target.limit() - filled]);
  }
}
