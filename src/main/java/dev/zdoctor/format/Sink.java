package dev.zdoctor.format;

import java.nio.ByteBuffer;

/** Takes a file's bytes in any order, from several threads. Failures are faults. */
public interface Sink extends AutoCloseable {
  /** Chunks start at multiples of this, in the file and in memory. */
  int ALIGNMENT = 1 << 16;

  /** Writes the chunk from 0 to its limit. */
  void write(long position, ByteBuffer chunk);

  /** After the last write: makes the file whole, and forces it to disk. */
  void finish();

  @Override
  void close();
}
