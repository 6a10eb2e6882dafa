package dev.zdoctor.stream;

import dev.zdoctor.engine.Operations;
import dev.zdoctor.engine.Scan;
import dev.zdoctor.format.FileImage;
import dev.zdoctor.model.Output;
import dev.zdoctor.model.StorageReader;
import dev.zdoctor.model.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Fills chunks of a file image: reads, scans and casts each tensor's part of them. */
final class ChunkFiller {
  private final StorageReader reader;
  private final Operations operations;
  private final int blockBytes;
  private final Map<String, Scan> scans = new ConcurrentHashMap<>();

  ChunkFiller(StorageReader reader, Operations operations, Tuning tuning) {
    this.reader = reader;
    this.operations = operations;
    this.blockBytes = tuning.blockBytes();
  }

  /** By name, for floating tensors, of the values before any cast. */
  Map<String, Scan> scans() {
    return scans;
  }

  ByteBuffer fill(FileImage image, long start, int length, Workers.Buffers buffers) {
    ByteBuffer chunk = buffers.chunk().clear().limit(length);
    int filled = 0;
    for (FileImage.Extent extent : image.within(start, start + length)) {
      int from = (int) (Math.max(extent.offset(), start) - start);
      int to = (int) Math.min(extent.end() - start, length);
      long skipped = start + from - extent.offset();
      chunk.put(filled, new byte[from - filled]);
      if (extent instanceof FileImage.Data data) {
        fill(
            data.output(),
            skipped / data.output().dtype().bytes(),
            chunk.slice(from, to - from),
            buffers);
      } else {
        chunk.put(from, ((FileImage.Literal) extent).bytes(), (int) skipped, to - from);
      }
      filled = to;
    }
    return chunk.put(filled, new byte[length - filled]);
  }

  private void fill(Output output, long first, ByteBuffer target, Workers.Buffers buffers) {
    Tensor tensor = output.tensor();
    int width = output.dtype().bytes();
    int total = target.limit() / width;
    int step = blockBytes / tensor.dtype().bytes();
    boolean casts = tensor.dtype() != output.dtype();
    for (int done = 0; done < total; done += step) {
      int count = Math.min(step, total - done);
      ByteBuffer place = target.slice(done * width, count * width);
      ByteBuffer values = casts ? buffers.block(0, count * tensor.dtype().bytes()) : place;
      tensor.fill(first + done, values, reader);
      if (tensor.dtype().floating()) {
        scans.merge(
            tensor.name(),
            operations.convert(
                tensor.dtype(), values, slices(tensor, first + done, count), output.dtype(), place),
            Scan::plus);
      }
    }
  }

  private static List<Integer> slices(Tensor tensor, long first, int count) {
    List<Integer> slices = new ArrayList<>();
    for (int done = 0; done < count; done += slices.get(slices.size() - 1)) {
      slices.add((int) Math.min(count - done, tensor.recipe().sliceFrom(first + done)));
    }
    return slices;
  }
}
