package dev.zdoctor.pickle;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.zdoctor.finding.Limits;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Writes {@link Nodes}, and {@link Value}s as they were read, unknown classes included. It keeps to
 * the opcodes that {@code weights_only=True} allows, unless a value was read with others.
 */
public final class Pickler {
  private static final int DEEPEST = 400;
  private static final int LONGEST_REPEATED_TEXT = 32;

  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
  private final IdentityHashMap<Object, Integer> memo = new IdentityHashMap<>();
  private final Map<Node.Global, Node.Global> globals = new HashMap<>();
  private final Path origin;
  private final Function<Value, Object> references;
  private int protocol = 2;
  private int depth;

  private Pickler(Path origin, Function<Value, Object> references) {
    this.origin = origin;
    this.references = references;
  }

  /**
   * Pickles one object.
   *
   * @param origin the file that any values were read from
   * @param references gives what stands for a persistent id of that file
   */
  public static byte[] write(Object root, Path origin, Function<Value, Object> references) {
    Pickler pickler = new Pickler(origin, references);
    pickler.raw("\u0080\0"); // PROTO
    pickler.value(root);
    pickler.raw("."); // STOP
    byte[] pickle = pickler.bytes.toByteArray();
    pickle[1] = (byte) pickler.protocol;
    return pickle;
  }

  private void value(Object given) {
    Object node =
        given instanceof Value value
            ? value.node()
            : given instanceof Node.Global global
                ? globals.computeIfAbsent(global, Function.identity())
                : given;
    if (recalled(node)) {
      return;
    }
    Limits.require(origin, ++depth, "levels of nesting in a pickle that is written again", DEEPEST);
    if (node instanceof Node.Instance instance) {
      instance(instance);
    } else if (node instanceof Node.Sequence sequence) {
      sequence(sequence);
    } else if (node instanceof Node.Persistent reference && !reference.made) {
      value(
          references.apply(new Value(reference.id, new Budget(origin, 0), "a storage reference")));
    } else if (node instanceof Node.Persistent reference) {
      value(reference.id);
      raw("Q"); // BINPERSID
    } else {
      plain(node);
    }
    depth--;
  }

  private void plain(Object node) {
    if (node instanceof String text) {
      counted('X', Integer.BYTES, text.getBytes(UTF_8)); // BINUNICODE
      remember(node, text.length() > LONGEST_REPEATED_TEXT);
    } else if (node instanceof Node.Global global) {
      protocol = global.name().contains(".") ? Math.max(4, protocol) : protocol;
      bytes.writeBytes(
          ("c" + global.module() + "\n" + global.name() + "\n").getBytes(UTF_8)); // GLOBAL
      Limits.require(origin, global.qualified().lines().count(), "lines in a class's name", 1);
      remember(node, true);
    } else if (node instanceof Node.Raw raw) {
      switch (raw.kind) {
        case INTEGER ->
            counted(
                raw.bytes.length < 256 ? 0x8a : 0x8b,
                raw.bytes.length < 256 ? 1 : Integer.BYTES,
                raw.bytes); // LONG1, LONG4
        case BYTES -> counted(newer('B', 3), Integer.BYTES, raw.bytes); // BINBYTES
        case BYTEARRAY -> counted(newer(0x96, 5), Long.BYTES, raw.bytes); // BYTEARRAY8
      }
      remember(node, true);
    } else if (node instanceof Double real) {
      raw("G"); // BINFLOAT
      littleEndian(Long.reverseBytes(Double.doubleToRawLongBits(real)), Long.BYTES);
    } else if (node instanceof Number number) {
      boolean small = number.longValue() == number.intValue();
      raw(small ? "J" : "\u008a\b"); // BININT, or LONG1 of 8 bytes
      littleEndian(number.longValue(), small ? Integer.BYTES : Long.BYTES);
    } else {
      raw(
          node instanceof Boolean flag
              ? (flag ? "\u0088" : "\u0089")
              : "N"); // NEWTRUE, NEWFALSE, NONE
    }
  }

  private void sequence(Node.Sequence sequence) {
    switch (sequence.kind) {
      case LIST, SET -> {
        boolean list = sequence.kind == Node.Sequence.Kind.LIST;
        bytes.write(list ? ']' : newer(0x8f, 4)); // EMPTY_LIST, EMPTY_SET
        remember(sequence, !sequence.made);
        add(sequence.items, list ? 'e' : 0x90); // APPENDS, ADDITEMS
      }
      case TUPLE, FROZEN_SET -> {
        raw("("); // MARK
        sequence.items.forEach(this::value);
        bytes.write(
            sequence.kind == Node.Sequence.Kind.TUPLE ? 't' : newer(0x91, 4)); // TUPLE, FROZENSET
        isFirstWritten(sequence, !sequence.made && !sequence.items.isEmpty());
      }
    }
  }

  private void instance(Node.Instance instance) {
    if (instance.kind == Node.Instance.Origin.DICT) {
      raw("}"); // EMPTY_DICT
    } else {
      value(instance.callable);
      value(instance.arguments);
      if (instance.keywords() != Node.Constant.ABSENT) {
        value(instance.keywords());
        bytes.write(newer(0x92, 4)); // NEWOBJ_EX
      } else {
        bytes.write(instance.kind == Node.Instance.Origin.CALL ? 'R' : 0x81); // REDUCE, NEWOBJ
      }
    }
    if (isFirstWritten(instance, !instance.made)) {
      add(instance.appended(), 'e'); // APPENDS
      add(instance.pairs(), 'u'); // SETITEMS
      if (instance.state != Node.Constant.ABSENT) {
        value(instance.state);
        raw("b"); // BUILD
      }
    }
  }

  /** In a cycle, an object was written while its own parts were, and that one counts. */
  private boolean isFirstWritten(Object node, boolean mayRecur) {
    if (!memo.containsKey(node)) {
      remember(node, mayRecur);
      return true;
    }
    raw("0"); // POP
    return !recalled(node);
  }

  /** In batches, as Python does, so that the reader's stack stays small. */
  private void add(List<Object> items, int opcode) {
    for (int start = 0; start < items.size(); start += 1000) {
      raw("("); // MARK
      items.subList(start, Math.min(items.size(), start + 1000)).forEach(this::value);
      bytes.write(opcode);
    }
  }

  private void remember(Object node, boolean mayRecur) {
    if (mayRecur) {
      raw("r"); // LONG_BINPUT
      littleEndian(memo.size(), Integer.BYTES);
      memo.put(node, memo.size());
    }
  }

  private boolean recalled(Object node) {
    Integer index = memo.get(node);
    if (index != null) {
      raw("j"); // LONG_BINGET
      littleEndian(index, Integer.BYTES);
    }
    return index != null;
  }

  private int newer(int opcode, int since) {
    protocol = Math.max(protocol, since);
    return opcode;
  }

  private void counted(int opcode, int width, byte[] content) {
    bytes.write(opcode);
    littleEndian(content.length, width);
    bytes.writeBytes(content);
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
