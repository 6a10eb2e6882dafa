package dev.zdoctor.format;

import com.sun.nio.file.ExtendedOpenOption;
import dev.zdoctor.io.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/**
 * Writes past the page cache where the file system allows: that is several times faster to a forced
 * file.
 */
final class FileSink implements Sink {
  /** A smaller file is not worth asking what it lies on. */
  private static final long SHARED_BYTES = 64 << 20;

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
    direct =
        (length < ALIGNMENT || (length > SHARED_BYTES && isInMemory(file)))
            ? null
            : openDirect(file);
  }

  /** tmpfs accepts direct writes, and treats them as buffered ones. */
  private static boolean isInMemory(Path file) {
    try {
      return Files.getFileStore(file).type().equals("tmpfs");
    } catch (IOException | UnsupportedOperationException unknown) {
      return false;
    }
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
    writeBuffered(position, bytes);
  }

  /**
   * The kernel lets one thread at a time into a buffered file, and has the others spin. Here they
   * sleep, and leave their cores to readers.
   */
  private synchronized void writeBuffered(long position, ByteBuffer bytes) {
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
