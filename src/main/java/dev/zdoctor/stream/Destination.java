package dev.zdoctor.stream;

import dev.zdoctor.format.FileImage;
import dev.zdoctor.format.OutputFormat;
import dev.zdoctor.format.Sink;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A file to be written. It is open only from its first chunk to its last. */
public final class Destination {
  private final Path file;
  private final OutputFormat format;
  private final FileImage image;
  private final Consumer<Receipt> whenOnDisk;
  private final AtomicLong remaining;
  private @Nullable Sink sink;

  public Destination(
      Path file, OutputFormat format, FileImage image, Consumer<Receipt> whenOnDisk) {
    this.file = file;
    this.format = format;
    this.image = image;
    this.whenOnDisk = whenOnDisk;
    this.remaining = new AtomicLong(image.length());
  }

  FileImage image() {
    return image;
  }

  void write(long position, ByteBuffer chunk, Supplier<Receipt> receipt) {
    Sink open = open();
    open.write(position, chunk);
    if (remaining.addAndGet(-chunk.limit()) == 0) {
      open.finish();
      close();
      whenOnDisk.accept(receipt.get());
    }
  }

  private synchronized Sink open() {
    if (sink == null) {
      sink = format.create(file, image);
    }
    return sink;
  }

  synchronized void close() {
    if (sink != null) {
      sink.close();
    }
  }
}
