package dev.zdoctor.format;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.zdoctor.io.Checksum;
import dev.zdoctor.io.PartialChecksum;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Takes the CRC of each tensor as its chunks pass, and writes it where the image has a slot for it.
 */
final class CrcFillingSink implements Sink {
  private final Sink file;
  private final FileImage image;
  private final Map<Long, PartialChecksum> byOffset = new ConcurrentHashMap<>();

  CrcFillingSink(Sink file, FileImage image) {
    this.file = file;
    this.image = image;
  }

  @Override
  public void write(long position, ByteBuffer chunk) {
    long end = position + chunk.limit();
    for (FileImage.Extent extent : image.within(position, end)) {
      if (extent instanceof FileImage.Data) {
        long from = Math.max(position, extent.offset());
        pieces(extent)
            .add(
                from - extent.offset(),
                Checksum.of(
                    chunk.slice(
                        (int) (from - position), (int) (Math.min(end, extent.end()) - from))));
      }
    }
    file.write(position, chunk);
  }

  @Override
  public void finish() {
    for (FileImage.CrcSlot slot : image.crcSlots()) {
      ByteBuffer crc =
          ByteBuffer.allocate(Integer.BYTES)
              .order(LITTLE_ENDIAN)
              .putInt(0, (int) pieces(slot.data()).crc(slot.data().output().bytes()));
      slot.positions().forEach(position -> file.write(position, crc));
    }
    file.finish();
  }

  private PartialChecksum pieces(FileImage.Extent extent) {
    return byOffset.computeIfAbsent(extent.offset(), unused -> new PartialChecksum());
  }

  @Override
  public void close() {
    file.close();
  }
}
