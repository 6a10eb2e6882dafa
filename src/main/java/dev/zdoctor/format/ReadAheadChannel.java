package dev.zdoctor.format;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.NonWritableChannelException;
import java.nio.channels.SeekableByteChannel;
import org.jspecify.annotations.Nullable;

/**
 * Serves the zip library's many tiny reads from one block, which matters with a thousand rank files
 * on a network file system. Closing it leaves the file open.
 */
final class ReadAheadChannel implements SeekableByteChannel {
  private final FileChannel file;
  private final long size;
  private final ByteBuffer block = ByteBuffer.allocate(8192).limit(0);
  private long blockStart;
  private long position;
  private @Nullable IOException diskError;

  ReadAheadChannel(FileChannel file) throws IOException {
    this.file = file;
    this.size = file.size();
  }

  /**
   * The library reports a failing disk and a damaged archive alike; users need to know which it
   * was.
   */
  void rethrowDiskError() throws IOException {
    if (diskError != null) {
      throw diskError;
    }
  }

  @Override
  public int read(ByteBuffer target) throws IOException {
    if (position >= size) {
      return -1;
    }
    if (position < blockStart || position >= blockStart + block.limit()) {
      blockStart = position;
      try {
        Bytes.readFully(
            file, position, block.clear().limit((int) Math.min(block.capacity(), size - position)));
      } catch (IOException e) {
        diskError = e;
        throw e;
      }
    }
    int start = (int) (position - blockStart);
    int count = Math.min(target.remaining(), block.limit() - start);
    target.put(block.array(), start, count);
    position += count;
    return count;
  }

  @Override
  public long position() {
    return position;
  }

  @Override
  public SeekableByteChannel position(long next) throws IOException {
    if (next < 0) {
      throw new EOFException("a position before the file's start");
    }
    position = next;
    return this;
  }

  @Override
  public long size() {
    return size;
  }

  @Override
  public int write(ByteBuffer source) {
    throw new NonWritableChannelException();
  }

  @Override
  public SeekableByteChannel truncate(long length) {
    throw new NonWritableChannelException();
  }

  @Override
  public boolean isOpen() {
    return file.isOpen();
  }

  @Override
  public void close() {}
}
