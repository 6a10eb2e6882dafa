package dev.zdoctor.format;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.pickle.Pickle;
import dev.zdoctor.pickle.Value;
import dev.zdoctor.tensor.DType;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** A persistent id in a torch pickle: which storage it names, and what the storage holds. */
record StorageReference(String key, String storageClass, long count) {
  private static final Map<String, DType> TYPES =
      Map.ofEntries(
          Map.entry("DoubleStorage", DType.F64),
          Map.entry("FloatStorage", DType.F32),
          Map.entry("HalfStorage", DType.F16),
          Map.entry("BFloat16Storage", DType.BF16),
          Map.entry("LongStorage", DType.I64),
          Map.entry("IntStorage", DType.I32),
          Map.entry("ShortStorage", DType.I16),
          Map.entry("CharStorage", DType.I8),
          Map.entry("ByteStorage", DType.U8),
          Map.entry("BoolStorage", DType.BOOL),
          Map.entry("ComplexFloatStorage", DType.C64),
          Map.entry("ComplexDoubleStorage", DType.C128),
          Map.entry("UntypedStorage", DType.U8));

  static StorageReference of(Value id) {
    long count = id.get(4).asLong();
    if (count < 0 || count > Long.MAX_VALUE / 16) {
      throw id.expected("a possible size");
    }
    return new StorageReference(id.get(2).asText(), id.get(1).globalName(), count);
  }

  /** By key. Old files also have persistent ids for the source code of modules. */
  static Map<String, StorageReference> allIn(Pickle pickle) {
    Map<String, StorageReference> references = new LinkedHashMap<>();
    for (Value id : pickle.persistentIds()) {
      if (id.get(0).text().orElse("").equals("storage")) {
        StorageReference reference = of(id);
        StorageReference known = references.putIfAbsent(reference.key, reference);
        // torch.load would go by the first description, whatever a later one says.
        if (known != null && !known.equals(reference) && known.count + reference.count > 0) {
          throw Fault.corrupt(id.file(), "describes the storage " + reference.key + " in two ways");
        }
        if (id.get(5).isPresent()) {
          throw Fault.about(
              Code.UNSUPPORTED_LAYOUT,
              id.file(),
              "holds a view of a storage, which only the earliest PyTorch releases wrote",
              "Load the file in Python and save it again.");
        }
      }
    }
    return references;
  }

  /** Empty for the dtypes that are saved in an untyped storage. */
  static Optional<String> classOf(DType dtype) {
    return TYPES.keySet().stream()
        .filter(name -> TYPES.get(name) == dtype && !name.equals("UntypedStorage"))
        .findFirst();
  }

  Optional<DType> dtype() {
    return Optional.ofNullable(TYPES.get(storageClass));
  }

  int elementBytes() {
    return storageClass.equals("QInt32Storage") ? Integer.BYTES : dtype().orElse(DType.U8).bytes();
  }

  long bytes() {
    return count * elementBytes();
  }
}
