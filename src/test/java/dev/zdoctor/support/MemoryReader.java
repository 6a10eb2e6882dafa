package dev.zdoctor.support;

import dev.zdoctor.io.Storage;
import dev.zdoctor.tensor.StorageReader;
import dev.zdoctor.tensor.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/** Serves every storage from one array. */
public record MemoryReader(ByteBuffer bytes) implements StorageReader {

  public static MemoryReader of(Path file) throws IOException {
    return new MemoryReader(ByteBuffer.wrap(Files.readAllBytes(file)));
  }

  @Override
  public void read(Storage storage, long position, ByteBuffer target) {
    Objects.checkFromIndexSize(position, target.remaining(), storage.length());
    target.put(bytes.slice((int) (storage.offset() + position), target.remaining()));
  }

  @Override
  public void readScattered(Storage storage, long position, ByteBuffer target) {
    read(storage, position, target);
  }

  public byte[] all(Tensor tensor) {
    return range(tensor, 0, (int) tensor.elements());
  }

  public byte[] range(Tensor tensor, int first, int count) {
    byte[] values = new byte[count * tensor.dtype().bytes()];
    tensor.fill(first, ByteBuffer.wrap(values), this);
    return values;
  }
}
