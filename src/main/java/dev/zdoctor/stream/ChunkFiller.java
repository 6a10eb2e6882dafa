package dev.zdoctor.stream;

import dev.zdoctor.engine.Batch;
import dev.zdoctor.engine.Operand;
import dev.zdoctor.engine.Operations;
import dev.zdoctor.engine.Scan;
import dev.zdoctor.format.FileImage;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Elements;
import dev.zdoctor.tensor.StorageReader;
import dev.zdoctor.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** Fills chunks of a file image, and has the engine join, merge, scan and cast their tensors. */
final class ChunkFiller {
  private final StorageReader reader;
  private final Operations operations;
  private final Operands operands;
  private final int blockBytes;
  private final Map<String, Scan> scans = new ConcurrentHashMap<>();

  ChunkFiller(StorageReader reader, Operations operations, Operands operands, Tuning tuning) {
    this.reader = reader;
    this.operations = operations;
    this.operands = operands;
    this.blockBytes = tuning.blockBytes();
  }

  /**
   * Of the floating values before any cast: by a tensor's name, or for the optimizer's state by its
   * storage's label.
   */
  Map<String, Scan> scans() {
    return scans;
  }

  ByteBuffer fill(FileImage image, long start, int length, Workers.Buffers buffers) {
    return new Chunk(image, start, length, buffers, true).fill();
  }

  /** Reads the same values, and keeps none. */
  void scan(FileImage image, long start, int length, Workers.Buffers buffers) {
    new Chunk(image, start, length, buffers, false).fill();
  }

  /** One chunk's work, in batches of about a block. */
  private final class Chunk {
    private final List<FileImage.Extent> extents;
    private final long start;
    private final int length;
    private final ByteBuffer bytes;
    private final Stage stage;
    private final boolean writes;
    private final List<Operations.Conversion> conversions = new ArrayList<>();
    private final List<String> names = new ArrayList<>();
    private int batchBytes;

    Chunk(FileImage image, long start, int length, Workers.Buffers buffers, boolean writes) {
      this.extents = image.within(start, start + length);
      this.start = start;
      this.length = length;
      this.bytes = buffers.chunk().clear();
      this.stage = buffers.stage();
      this.writes = writes;
      stage.clear();
    }

    /** The engine goes first, since its download covers what lies between its tensors. */
    ByteBuffer fill() {
      for (FileImage.Extent extent : extents) {
        if (extent instanceof FileImage.Data data && needsEngine(data)) {
          compute(data);
        }
      }
      finishBatch();
      int filled = 0;
      for (FileImage.Extent extent : extents) {
        int from = from(extent);
        bytes.put(filled, new byte[from - filled]);
        filled = to(extent);
        if (extent instanceof FileImage.Literal literal) {
          bytes.put(from, literal.bytes(), (int) (start + from - extent.offset()), filled - from);
        } else if (extent instanceof FileImage.Data data && !needsEngine(data)) {
          move(data);
        }
      }
      return bytes.put(filled, new byte[length - filled]).limit(length);
    }

    private static boolean needsEngine(FileImage.Data data) {
      Tensor tensor = data.output().tensor();
      return tensor.dtype().floating() && !tensor.role().isState();
    }

    private void move(FileImage.Data data) {
      Tensor tensor = data.output().tensor();
      StorageReader own =
          tensor.dtype().floating() ? new ScanningReader(reader, tensor, this::note) : reader;
      for (int at = from(data); at < to(data); at += blockBytes) {
        tensor.fill(element(data, at), bytes.slice(at, Math.min(blockBytes, to(data) - at)), own);
      }
    }

    private void compute(FileImage.Data data) {
      Tensor tensor = data.output().tensor();
      DType to = data.output().dtype();
      boolean inPlace =
          writes
              && !operations.hasOwnMemory()
              && to == tensor.dtype()
              && !Elements.isComputed(tensor);
      int width = Math.max(Float.BYTES, tensor.dtype().bytes());
      for (int at = from(data), count; at < to(data); at += count * to.bytes()) {
        count =
            Math.min((to(data) - at) / to.bytes(), Math.max(1, (blockBytes - batchBytes) / width));
        if (inPlace) {
          ByteBuffer place = bytes.slice(at, count * to.bytes());
          tensor.fill(element(data, at), place, reader);
          note(
              tensor.name(),
              operations.scan(Batch.of(place), List.of(Operand.Read.allOf(to, place))).get(0));
          continue;
        }
        Operand values =
            operands.add(new Elements(tensor, element(data, at), count), stage, reader);
        count = values.count();
        conversions.add(new Operations.Conversion(values, to, at));
        names.add(tensor.name());
        batchBytes += count * width;
        if (Math.max(batchBytes + Double.BYTES, stage.length()) > blockBytes
            || names.size() == Operations.MOST_ITEMS
            || !operations.hasOwnMemory()) {
          finishBatch();
        }
      }
    }

    private void finishBatch() {
      if (names.isEmpty()) {
        return;
      }
      Batch batch = stage.finish(reader);
      List<Scan> found =
          writes
              ? operations.convert(batch, conversions, bytes)
              : operations.scan(
                  batch, conversions.stream().map(Operations.Conversion::values).toList());
      IntStream.range(0, names.size()).forEach(index -> note(names.get(index), found.get(index)));
      conversions.clear();
      names.clear();
      batchBytes = 0;
    }

    private void note(String name, Scan scan) {
      scans.merge(name, scan, Scan::plus);
    }

    private int from(FileImage.Extent extent) {
      return (int) (Math.max(extent.offset(), start) - start);
    }

    private int to(FileImage.Extent extent) {
      return (int) Math.min(extent.end() - start, length);
    }

    private long element(FileImage.Data data, int at) {
      return (start + at - data.offset()) / data.output().dtype().bytes();
    }
  }
}
