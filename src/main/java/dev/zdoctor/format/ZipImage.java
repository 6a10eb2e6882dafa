package dev.zdoctor.format;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.zdoctor.io.Checksum;
import dev.zdoctor.tensor.OutputTensor;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;

/**
 * Lays out a zip64 archive of stored entries before their bytes exist, which no zip library does.
 * Data is aligned as torch aligns it, so that {@code mmap=True} works.
 */
final class ZipImage {
  private static final int ALIGNMENT = 64;
  private static final int IN_ZIP64_FIELD = -1;
  private static final short ZIP64_VERSION = 45;
  private static final short FIRST_DATE = 0x21;
  private static final int LOCAL_CRC_AT = 14;
  private static final int CENTRAL_CRC_AT = 16;

  private final List<FileImage.Extent> extents = new ArrayList<>();
  private final List<Entry> entries = new ArrayList<>();
  private long length;

  private record Entry(String name, long headerOffset, FileImage.Extent data, int crc) {}

  void add(String name, byte[] content) {
    add(
        name,
        content.length,
        Checksum.of(ByteBuffer.wrap(content)).crc(),
        offset -> new FileImage.Literal(offset, ByteBuffer.wrap(content)));
  }

  /** A tensor's CRC is left at zero, for the sink to fill in. */
  void add(String name, OutputTensor output) {
    add(name, output.bytes(), 0, offset -> new FileImage.Data(offset, output));
  }

  private void add(String name, long size, int crc, LongFunction<FileImage.Extent> data) {
    byte[] encoded = name.getBytes(UTF_8);
    int unpadded = ZipDirectory.LOCAL_BYTES + encoded.length + 20 + 4;
    int padding = (int) Math.floorMod(-(length + unpadded), (long) ALIGNMENT);
    ByteBuffer header = record(unpadded + padding, ZipDirectory.LOCAL_SIGNATURE);
    describe(header, crc, encoded.length, 20 + 4 + padding)
        .put(encoded)
        .putShort(ZipDirectory.ZIP64_FIELD)
        .putShort((short) 16)
        .putLong(size)
        .putLong(size);
    header.put("FB".getBytes(UTF_8)).putShort((short) padding);
    long headerOffset = append(header);
    FileImage.Extent extent = data.apply(length);
    extents.add(extent);
    entries.add(new Entry(name, headerOffset, extent, crc));
    length += size;
  }

  FileImage finish() {
    long directoryOffset = length;
    List<FileImage.CrcSlot> slots = new ArrayList<>();
    for (Entry entry : entries) {
      long size = entry.data().end() - entry.data().offset();
      byte[] name = entry.name().getBytes(UTF_8);
      ByteBuffer header =
          record(ZipDirectory.CENTRAL_BYTES + name.length + 28, ZipDirectory.CENTRAL_SIGNATURE)
              .putShort(ZIP64_VERSION);
      describe(header, entry.crc(), name.length, 28)
          .put(new byte[10])
          .putInt(IN_ZIP64_FIELD)
          .put(name);
      long offset =
          append(
              header
                  .putShort(ZipDirectory.ZIP64_FIELD)
                  .putShort((short) 24)
                  .putLong(size)
                  .putLong(size)
                  .putLong(entry.headerOffset()));
      if (entry.data() instanceof FileImage.Data data && size > 0) {
        slots.add(
            new FileImage.CrcSlot(
                data, List.of(entry.headerOffset() + LOCAL_CRC_AT, offset + CENTRAL_CRC_AT)));
      }
    }
    long endOffset =
        append(
            record(ZipDirectory.END64_BYTES, ZipDirectory.END64_SIGNATURE)
                .putLong(44)
                .putShort(ZIP64_VERSION)
                .putShort(ZIP64_VERSION)
                .putLong(0)
                .putLong(entries.size())
                .putLong(entries.size())
                .putLong(length - directoryOffset)
                .putLong(directoryOffset));
    append(
        record(ZipDirectory.LOCATOR_BYTES, ZipDirectory.LOCATOR_SIGNATURE)
            .putInt(0)
            .putLong(endOffset)
            .putInt(1));
    append(
        record(ZipDirectory.END_BYTES, ZipDirectory.END_SIGNATURE)
            .putInt(0)
            .putInt(IN_ZIP64_FIELD)
            .putInt(IN_ZIP64_FIELD)
            .putInt(IN_ZIP64_FIELD));
    return new FileImage(length, extents, slots);
  }

  /** The fields that the local and the central header share. */
  private static ByteBuffer describe(ByteBuffer header, int crc, int nameLength, int extraLength) {
    return header
        .putShort(ZIP64_VERSION)
        .put(new byte[6])
        .putShort(FIRST_DATE)
        .putInt(crc)
        .putInt(IN_ZIP64_FIELD)
        .putInt(IN_ZIP64_FIELD)
        .putShort((short) nameLength)
        .putShort((short) extraLength);
  }

  private static ByteBuffer record(int size, int signature) {
    return ByteBuffer.allocate(size).order(LITTLE_ENDIAN).putInt(signature);
  }

  private long append(ByteBuffer bytes) {
    long offset = length;
    extents.add(new FileImage.Literal(offset, bytes.clear()));
    length += bytes.limit();
    return offset;
  }
}
