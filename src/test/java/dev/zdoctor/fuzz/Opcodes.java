package dev.zdoctor.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * A pickle as a list of opcodes with their arguments, a character for each byte. Most changes keep
 * it well-formed, so that they reach the code that interprets it.
 */
record Opcodes(List<String> all) {
  private static final String INTEGERS = "KMJ\u008a";
  private static final String TEXTS = "X\u008c";
  private static final String RESULTS = "RQbeusat\u0085\u0086\u0087\u0081";
  private static final List<String> VALUES =
      List.of(
          "N",
          "]",
          "}",
          ")",
          "\u0088",
          "\u0089",
          "K\0",
          "K\2",
          "K\1\u0085",
          "}\u0085",
          "G\u007fø\0\0\0\0\0\0",
          "\u008c\1x");
  private static final List<String> GLOBALS =
      List.of(
          "torch\nHalfStorage",
          "torch\nDoubleStorage",
          "torch\nIntStorage",
          "torch\nShortStorage",
          "torch\nFloatStorage",
          "torch\nBFloat16Storage",
          "torch\nQInt32Storage",
          "torch\nSize",
          "torch\nfloat8_e5m2",
          "torch._utils\n_rebuild_tensor_v3",
          "torch._utils\n_rebuild_parameter",
          "torch._utils\n_rebuild_meta_tensor_no_storage",
          "torch._tensor\n_rebuild_from_type_v2");

  /** The first {@code pickles} pickles of the bytes. */
  static Opcodes of(byte[] bytes, int pickles) {
    String text = new String(bytes, ISO_8859_1);
    List<String> all = new ArrayList<>();
    for (int at = 0, left = pickles; left > 0; ) {
      int end = at + length(text, at);
      all.add(text.substring(at, end));
      left -= text.charAt(at) == '.' ? 1 : 0;
      at = end;
    }
    return new Opcodes(all);
  }

  static String integer(long value) {
    return "\u008a\b" + new String(Damage.littleEndian(value), ISO_8859_1);
  }

  static String text(String value) {
    byte[] bytes = value.getBytes(UTF_8);
    return "X"
        + new String(Damage.littleEndian(bytes.length), 0, 4, ISO_8859_1)
        + new String(bytes, ISO_8859_1);
  }

  byte[] bytes() {
    return String.join("", all).getBytes(ISO_8859_1);
  }

  Opcodes mutated(Random random) {
    List<String> changed = new ArrayList<>(all);
    for (int count = 1 + random.nextInt(2); count > 0; count--) {
      String kinds = Damage.pick(List.of(INTEGERS, INTEGERS, TEXTS, "hj", "c", RESULTS), random);
      int place = place(opcode -> kinds.indexOf(opcode.charAt(0)) >= 0, random);
      changed.set(place, replacement(place, random));
    }
    return new Opcodes(changed);
  }

  /** A change to every copy of one text or integer, which keeps the files of a save agreeing. */
  UnaryOperator<Opcodes> substitution(Random random) {
    boolean ofText = random.nextBoolean();
    List<String> candidates =
        all.stream()
            .filter(each -> (ofText ? TEXTS : INTEGERS).indexOf(each.charAt(0)) >= 0)
            .distinct()
            .toList();
    if (candidates.isEmpty()) {
      return UnaryOperator.identity();
    }
    String old = Damage.pick(candidates, random);
    String other =
        random.nextInt(3) == 0
            ? Damage.pick(candidates, random)
            : ofText
                ? text(Damage.pick(Damage.NAMES, random))
                : integer(Damage.pick(Damage.NUMBERS, random));
    return pickle ->
        new Opcodes(pickle.all.stream().map(each -> each.equals(old) ? other : each).toList());
  }

  private String replacement(int place, Random random) {
    String opcode = all.get(place);
    char kind = opcode.charAt(0);
    if (RESULTS.indexOf(kind) >= 0 || random.nextInt(6) == 0) {
      return opcode
          + "0"
          + (random.nextBoolean() ? Damage.pick(VALUES, random) : earlier(place, random));
    }
    if (INTEGERS.indexOf(kind) >= 0) {
      return integer(Damage.near(unsigned(opcode, kind == 0x8a ? 2 : 1, opcode.length()), random));
    }
    if (TEXTS.indexOf(kind) >= 0 && random.nextBoolean()) {
      return text(Damage.pick(Damage.NAMES, random));
    }
    if (kind == 'c') {
      return "c" + Damage.pick(GLOBALS, random) + "\n";
    }
    return "hj".indexOf(kind) >= 0
        ? earlier(place, random)
        : all.get(place(other -> other.charAt(0) == kind, random));
  }

  /** Fetches something that the memo has by then. */
  private String earlier(int place, Random random) {
    long count =
        all.stream().limit(place).filter(each -> "qr\u0094".indexOf(each.charAt(0)) >= 0).count();
    return "j" + new String(Damage.littleEndian(random.nextLong(count + 1)), 0, 4, ISO_8859_1);
  }

  private int place(Predicate<String> wanted, Random random) {
    int[] places = IntStream.range(0, all.size()).filter(at -> wanted.test(all.get(at))).toArray();
    return places.length == 0 ? random.nextInt(all.size()) : places[random.nextInt(places.length)];
  }

  private static int length(String text, int at) {
    return switch (text.charAt(at)) {
      case 0x80, 'q', 'h', 'K' -> 2;
      case 'M' -> 3;
      case 'r', 'j', 'J' -> 5;
      case 0x95, 'G' -> 9;
      case 0x8a, 0x8c, 'U', 'C' -> 2 + text.charAt(at + 1);
      case 'X', 'T', 'B', 0x8b -> 5 + (int) unsigned(text, at + 1, at + 5);
      case 0x8d, 0x8e, 0x96 -> 9 + (int) unsigned(text, at + 1, at + 9);
      case 'c' -> text.indexOf('\n', text.indexOf('\n', at) + 1) + 1 - at;
      default -> 1;
    };
  }

  private static long unsigned(String text, int from, int to) {
    long value = 0;
    for (int at = to - 1; at >= from; at--) {
      value = (value << 8) | text.charAt(at);
    }
    return value;
  }
}
