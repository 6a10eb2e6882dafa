package dev.zdoctor.format;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.zdoctor.finding.Cause;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Limits;
import dev.zdoctor.io.Bytes;
import dev.zdoctor.io.InputFile;
import dev.zdoctor.io.Storage;
import dev.zdoctor.pickle.Pickle;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the zip form of torch.save. */
final class TorchZip {
  private static final String PICKLE = "data.pkl";
  private static final int BYTE_ORDER_LENGTH = 16;

  private TorchZip() {}

  static TorchFile read(FileChannel channel, InputFile input) throws IOException {
    Path file = input.path();
    Map<String, Storage> entries = ZipDirectory.read(channel, input);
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
    for (StorageReference reference : StorageReference.allIn(pickle).values()) {
      String name = "data/" + reference.key();
      Storage entry = entries.get(root + name);
      if (entry == null) {
        throw Fault.corrupt(file, "lacks the storage " + name + ": its save stopped half way")
            .because(Cause.Known.ENTRY_ABSENT);
      }
      if (entry.length() != reference.bytes()) {
        throw Fault.corrupt(
                file,
                "has "
                    + entry.length()
                    + " bytes in "
                    + name
                    + " where its pickle says "
                    + reference.bytes())
            .because(Cause.Known.OTHER_SIZE);
      }
      storages.put(
          reference.key(),
          new Storage(file, name, entry.offset(), entry.length(), entry.crc(), order));
    }
    return new TorchFile(input, root.substring(0, root.length() - 1), pickle, storages);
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
