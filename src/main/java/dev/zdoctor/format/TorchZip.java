package dev.zdoctor.format;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.InputFile;
import dev.zdoctor.model.Limits;
import dev.zdoctor.model.Storage;
import dev.zdoctor.model.Words;
import dev.zdoctor.pickle.Pickle;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipFile;
import org.jspecify.annotations.Nullable;

/** Reads the zip form of torch.save. */
final class TorchZip {
  private static final String PICKLE = "data.pkl";
  private static final int BYTE_ORDER_LENGTH = 16;

  private TorchZip() {}

  static TorchFile read(FileChannel channel, InputFile input) throws IOException {
    Path file = input.path();
    Map<String, Storage> entries = index(channel, input);
    String root =
        entries.keySet().stream()
            .filter(name -> name.endsWith("/" + PICKLE))
            .min(Comparator.comparingInt(String::length))
            .map(name -> name.substring(0, name.length() - PICKLE.length()))
            .orElseThrow(
                () ->
                    Fault.corrupt(
                        file,
                        "is a zip archive without a data.pkl, so torch.save did not write it"));
    Pickle pickle = unpickle(channel, requireNonNull(entries.get(root + PICKLE)));
    ByteOrder order = byteOrder(channel, entries.get(root + "byteorder"));
    Map<String, Storage> storages = new LinkedHashMap<>();
    for (StorageReference reference : StorageReference.allIn(pickle)) {
      String name = "data/" + reference.key();
      Storage entry = entries.get(root + name);
      if (entry == null) {
        throw Fault.corrupt(file, "lacks the storage " + name + ": its save stopped half way");
      }
      if (entry.length() != reference.bytes()) {
        throw Fault.corrupt(
            file,
            "has "
                + entry.length()
                + " bytes in "
                + name
                + " where its pickle says "
                + reference.bytes());
      }
      storages.put(
          reference.key(),
          new Storage(file, name, entry.offset(), entry.length(), entry.crc(), order));
    }
    return new TorchFile(input, root.substring(0, root.length() - 1), pickle, storages);
  }

  private static Map<String, Storage> index(FileChannel channel, InputFile input)
      throws IOException {
    Path file = input.path();
    Map<String, Storage> entries = new HashMap<>();
    ReadAheadChannel buffered = new ReadAheadChannel(channel);
    try (ZipFile zip =
        ZipFile.builder().setSeekableByteChannel(buffered).setIgnoreLocalFileHeader(true).get()) {
      for (ZipArchiveEntry entry : Collections.list(zip.getEntries())) {
        if (entries.put(entry.getName(), locate(zip, entry, input)) != null) {
          throw Fault.corrupt(file, "has two entries named " + entry.getName());
        }
      }
      return entries;
    } catch (IOException | IllegalArgumentException e) {
      buffered.rethrowDiskError();
      throw Fault.corrupt(
          file,
          "is cut short or damaged: the zip directory that ends a whole save cannot be read (the"
              + " file has "
              + Words.count(input.size(), "byte")
              + ")");
    }
  }

  private static Storage locate(ZipFile zip, ZipArchiveEntry entry, InputFile input)
      throws IOException {
    if (entry.getSize() == 0) {
      return Storage.unchecked(input.path(), entry.getName(), 0, 0);
    }
    if (entry.getMethod() != ZipArchiveEntry.STORED) {
      throw Fault.about(
          Code.CORRUPT_FILE,
          input.path(),
          "has a compressed entry, which torch.save never writes: it was zipped again or damaged",
          "Use the original file, or unzip this one and zip it again without compression (zip -0"
              + " -r).");
    }
    // Opening the entry makes the library read its local header, which alone gives the offset.
    InputStream data = zip.getRawInputStream(entry);
    if (data == null
        || entry.getSize() != entry.getCompressedSize()
        || entry.getSize() > input.size() - entry.getDataOffset()) {
      throw Fault.corrupt(
          input.path(), "has an entry that does not fit in the file: " + entry.getName());
    }
    long crc = entry.getCrc() == 0 ? Storage.NO_CRC : entry.getCrc();
    return new Storage(
        input.path(), entry.getName(), entry.getDataOffset(), entry.getSize(), crc, LITTLE_ENDIAN);
  }

  private static Pickle unpickle(FileChannel channel, Storage entry) throws IOException {
    if (entry.length() > Limits.PICKLE_BYTES) {
      throw Fault.limit(entry.file(), "bytes in a pickle", Limits.PICKLE_BYTES);
    }
    try {
      return Pickle.read(Bytes.readVerified(channel, entry), entry.file());
    } catch (BufferUnderflowException e) {
      throw Fault.corrupt(entry.file(), "has a pickle that ends too early");
    }
  }

  private static ByteOrder byteOrder(FileChannel channel, @Nullable Storage entry)
      throws IOException {
    if (entry == null) {
      return LITTLE_ENDIAN;
    }
    String name =
        entry.length() > BYTE_ORDER_LENGTH
            ? ""
            : UTF_8.decode(Bytes.readVerified(channel, entry)).toString();
    return switch (name) {
      case "little" -> LITTLE_ENDIAN;
      case "big" -> ByteOrder.BIG_ENDIAN;
      default -> throw Fault.corrupt(entry.file(), "has an unknown byte order");
    };
  }
}
