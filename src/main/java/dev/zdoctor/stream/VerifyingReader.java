package dev.zdoctor.stream;

import dev.zdoctor.engine.Operations;
import dev.zdoctor.model.Checksum;
import dev.zdoctor.model.LowRankUpdate;
import dev.zdoctor.model.Pieces;
import dev.zdoctor.model.Storage;
import dev.zdoctor.model.StorageReader;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** Reads storages, and takes the CRC-32 of each piece as it passes. */
final class VerifyingReader implements StorageReader, AutoCloseable {
  private final OpenFiles files = new OpenFiles();
  private final Map<Storage, Pieces> seen = new ConcurrentHashMap<>();
  private final Merger merger;

  VerifyingReader(Operations operations) {
    merger = new Merger(this, operations);
  }

  @Override
  public void compute(LowRankUpdate update, long first, ByteBuffer target) {
    merger.fill(update, first, target);
  }

  @Override
  public void read(Storage storage, long position, ByteBuffer target) {
    readScattered(storage, position, target.duplicate());
    if (storage.hasCrc()) {
      pieces(storage).add(position, Checksum.of(target));
    }
  }

  @Override
  public void readScattered(Storage storage, long position, ByteBuffer target) {
    Objects.checkFromIndexSize(position, target.remaining(), storage.length());
    include(storage);
    files.read(storage.file(), storage.offset() + position, target);
  }

  /** Has the storage verified, whether or not anything reads it. */
  void include(Storage storage) {
    if (storage.hasCrc()) {
      pieces(storage);
    }
  }

  /** In file order, so that reads and reports do not depend on the threads' timing. */
  List<Storage> storages() {
    return seen.keySet().stream()
        .sorted(Comparator.comparing(Storage::file).thenComparingLong(Storage::offset))
        .toList();
  }

  Pieces pieces(Storage storage) {
    return seen.computeIfAbsent(storage, unused -> new Pieces());
  }

  @Override
  public void close() {
    files.close();
  }
}
