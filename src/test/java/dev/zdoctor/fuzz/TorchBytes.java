package dev.zdoctor.fuzz;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** Takes torch.save files apart and puts them together, without the code under test. */
final class TorchBytes {
  private static final int LEGACY_PICKLES = 5;

  private TorchBytes() {}

  /** The file with another pickle, under a checksum that fits it. */
  static byte[] withPickle(Path file, Function<Opcodes, byte[]> change) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    if (!isZip(bytes)) {
      Opcodes pickles = Opcodes.of(bytes, LEGACY_PICKLES);
      return Damage.spliced(bytes, 0, pickles.bytes().length, change.apply(pickles));
    }
    Map<String, byte[]> entries = entries(file);
    entries.replaceAll(
        (name, data) -> name.endsWith("/data.pkl") ? change.apply(Opcodes.of(data, 1)) : data);
    return zip(entries);
  }

  static Opcodes pickle(Path file) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    return isZip(bytes)
        ? Opcodes.of(
            entries(file).entrySet().stream()
                .filter(entry -> entry.getKey().endsWith("/data.pkl"))
                .findFirst()
                .orElseThrow()
                .getValue(),
            1)
        : Opcodes.of(bytes, LEGACY_PICKLES);
  }

  static boolean isZip(byte[] bytes) {
    return bytes[0] == 'P';
  }

  static Map<String, byte[]> entries(Path file) throws IOException {
    Map<String, byte[]> entries = new LinkedHashMap<>();
    try (ZipFile zip = new ZipFile(file.toFile())) {
      for (ZipEntry entry : Collections.list(zip.entries())) {
        entries.put(entry.getName(), zip.getInputStream(entry).readAllBytes());
      }
    }
    return entries;
  }

  static byte[] zip(Map<String, byte[]> entries) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
      zip.setMethod(ZipOutputStream.STORED);
      for (Map.Entry<String, byte[]> each : entries.entrySet()) {
        CRC32 crc = new CRC32();
        crc.update(each.getValue());
        ZipEntry entry = new ZipEntry(each.getKey());
        entry.setSize(each.getValue().length);
        entry.setCrc(crc.getValue());
        zip.putNextEntry(entry);
        zip.write(each.getValue());
      }
    }
    return bytes.toByteArray();
  }
}
