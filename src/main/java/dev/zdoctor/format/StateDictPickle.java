package dev.zdoctor.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.zdoctor.tensor.OutputTensor;
import dev.zdoctor.tensor.Shape;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Writes the pickle of a state dict, with only the opcodes and globals that {@code
 * weights_only=True} allows.
 */
final class StateDictPickle {
  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

  private StateDictPickle() {}

  /** Each tensor has a storage of its own, whose key is its index. */
  static byte[] of(List<OutputTensor> outputs) {
    StateDictPickle pickle = new StateDictPickle();
    pickle.raw("\u0080\2}"); // PROTO 2, EMPTY_DICT
    for (int key = 0; key < outputs.size(); key++) {
      pickle.text(outputs.get(key).name());
      pickle.tensor(outputs.get(key), key);
      pickle.raw("s"); // SETITEM
    }
    pickle.raw("."); // STOP
    return pickle.bytes.toByteArray();
  }

  private void tensor(OutputTensor output, int key) {
    Shape shape = output.tensor().shape();
    Optional<String> storageClass = StorageReference.classOf(output.dtype());
    global("torch._utils", storageClass.isPresent() ? "_rebuild_tensor_v2" : "_rebuild_tensor_v3");
    raw("(("); // MARK, MARK
    text("storage");
    global(
        storageClass.isPresent() ? "torch" : "torch.storage",
        storageClass.orElse("UntypedStorage"));
    text(Integer.toString(key));
    text("cpu");
    integer(storageClass.isPresent() ? shape.elements() : output.bytes());
    raw("tQ"); // TUPLE, BINPERSID
    integer(0);
    tuple(shape.dimensions());
    tuple(
        IntStream.rangeClosed(1, shape.rank())
            .mapToObj(next -> Math.max(1, shape.elementsFrom(next)))
            .toList());
    raw("\u0089"); // NEWFALSE
    global("collections", "OrderedDict");
    raw(")R"); // EMPTY_TUPLE, REDUCE
    if (storageClass.isEmpty()) {
      global("torch", output.dtype().torchName());
    }
    raw("tR"); // TUPLE, REDUCE
  }

  private void tuple(List<Long> values) {
    raw("(");
    values.forEach(this::integer);
    raw("t");
  }

  private void global(String module, String name) {
    raw("c" + module + "\n" + name + "\n");
  }

  private void text(String text) {
    byte[] encoded = text.getBytes(UTF_8);
    raw("X"); // BINUNICODE
    littleEndian(encoded.length, Integer.BYTES);
    bytes.writeBytes(encoded);
  }

  private void integer(long value) {
    raw("\u008a\b"); // LONG1 of 8 bytes
    littleEndian(value, Long.BYTES);
  }

  private void littleEndian(long value, int width) {
    for (int index = 0; index < width; index++) {
      bytes.write((int) (value >>> (Byte.SIZE * index)));
    }
  }

  private void raw(String opcodes) {
    bytes.writeBytes(opcodes.getBytes(ISO_8859_1));
  }
}
