package dev.zdoctor.format;

import com.sun.nio.file.ExtendedOpenOption;
import dev.zdoctor.io.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/**
 * Writes past the page cache where the file system allows: that is several times faster to a forced
 * file.
 */
final class FileSink implements Sink {
  private final Path file;
  private final long length;
  private final FileChannel buffered;
  private final @Nullable FileChannel direct;
  private volatile boolean directRefused;

  FileSink(Path file, long length) {
    this.file = file;
    this.length = length;
    try {
      buffered = FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
    } catch (IOException e) {
      throw Disk.writeFault(file, e);
    }
    direct = length < ALIGNMENT ? null : openDirect(file);
  }

  private static @Nullable FileChannel openDirect(Path file) {
    try {
      return FileChannel.open(file, StandardOpenOption.WRITE, ExtendedOpenOption.DIRECT);
    } catch (IOException | UnsupportedOperationException refused) {
      return null;
    }
  }

  @Override
  public void write(long position, ByteBuffer chunk) {
    ByteBuffer bytes = chunk.duplicate().position(0);
    if (direct != null && !directRefused && bytes.limit() % ALIGNMENT == 0) {
      try {
        writeFully(direct, position, bytes);
        return;
      } catch (IOException refused) {
        // Some file systems refuse only now. A true failure, such as a full disk, recurs below.
        directRefused = true;
      }
    }
    try {
      writeFully(buffered, position, bytes);
    } catch (IOException e) {
      throw Disk.writeFault(file, e);
    }
  }

  private static void writeFully(FileChannel channel, long position, ByteBuffer bytes)
      throws IOException {
    while (bytes.hasRemaining()) {
      channel.write(bytes, position + bytes.position());
    }
  }

  @Override
  public void finish() {
    try {
      if (buffered.size() != length) {
        throw new IOException(
            "it has " + buffered.size() + " bytes after " + length + " were written");
      }
      buffered.force(true);
    } catch (IOException e) {
      throw Disk.writeFault(file, e);
    }
  }

  @Override
  public void close() {
    try (buffered) {
      if (direct != null) {
        direct.close();
      }
    } catch (IOException e) {
      throw Disk.writeFault(file, e);
    }
  }
}
