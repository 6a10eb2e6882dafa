package dev.zdoctor.stream;

import dev.zdoctor.finding.Fault;
import dev.zdoctor.io.Bytes;
import dev.zdoctor.io.InputFile;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

/** Channels for reading, of which only the most recently used stay open. */
final class OpenFiles implements AutoCloseable {
  private static final int LIMIT = 128;

  private final Map<Path, Handle> handles = new LinkedHashMap<>(LIMIT, 0.75f, true);

  private static final class Handle {
    final FileChannel channel;
    int users;

    Handle(FileChannel channel) {
      this.channel = channel;
    }
  }

  void read(Path file, long position, ByteBuffer target) {
    try {
      Handle handle = acquire(file);
      try {
        Bytes.readFully(handle.channel, position, target);
      } finally {
        release(handle);
      }
    } catch (EOFException | NoSuchFileException e) {
      // The file had these bytes when its metadata was read.
      throw InputFile.changed(file);
    } catch (IOException e) {
      throw Fault.io(file, e);
    }
  }

  private synchronized Handle acquire(Path file) throws IOException {
    Handle handle = handles.get(file);
    if (handle == null) {
      closeIdle(LIMIT - 1);
      handle = new Handle(FileChannel.open(file));
      handles.put(file, handle);
    }
    handle.users++;
    return handle;
  }

  private synchronized void release(Handle handle) {
    handle.users--;
  }

  private void closeIdle(int keep) throws IOException {
    for (Iterator<Handle> oldest = handles.values().iterator();
        handles.size() > keep && oldest.hasNext(); ) {
      Handle handle = oldest.next();
      if (handle.users == 0) {
        oldest.remove();
        handle.channel.close();
      }
    }
  }

  @Override
  public synchronized void close() {
    try {
      closeIdle(0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
