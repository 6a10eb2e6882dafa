package dev.zdoctor.pickle;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Limits;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class PickleTest {
  private static Pickle read(String opcodes) {
    return Pickle.read(ByteBuffer.wrap(opcodes.getBytes(ISO_8859_1)), Path.of("file.pt"));
  }

  private static void assertRefused(String opcodes, Code code, String words) {
    assertThatThrownBy(() -> read(opcodes))
        .isInstanceOfSatisfying(
            Fault.class, fault -> assertThat(fault.finding().code()).isEqualTo(code))
        .hasMessageContainingAll("file.pt", words);
  }

  @Test
  void dictsKeepTheirOrder() {
    List<String> keys = List.of("z", "a", "m", "b", "y", "c");
    assertThat(
            read("}("
                    + keys.stream().map(key -> "\u008c\1" + key + "N").collect(Collectors.joining())
                    + "u.")
                .root()
                .entries()
                .keySet())
        .containsExactlyElementsOf(keys);
  }

  @Test
  void integersOfEveryWidthKeepTheirSign() {
    assertThat(
            read(
                    "(K\u00ffM\u00ff\u00ffJ\u00ff\u00ff\u00ff\u00ff\u008a\0\u008a\5\0\0\0\0\1\u008a\2\0\u0080t.")
                .root()
                .items()
                .stream()
                .map(Value::asLong))
        .containsExactly(255L, 65535L, -1L, 0L, 1L << 32, -32768L);
  }

  @Test
  void anObjectChangesAfterItIsMemoised() {
    Value root = read("]q\0h\0a.").root();
    assertThat(root.get(0).get(0).get(0).items()).hasSize(1);
  }

  @Test
  void anUnknownClassTakesArgumentsStateAndItems() {
    Value root = read("cmy.module\nThing\nK\7\u0085R}\u008c\1sK\1sb\u008c\1kK\2sK\3a.").root();
    assertThat(root.globalName()).isEqualTo("Thing");
    assertThat(
            List.of(
                root.arguments().get(0).asLong(),
                root.state().get("s").asLong(),
                root.get("k").asLong()))
        .containsExactly(7L, 1L, 2L);
  }

  @Test
  void callsAreListedAndNotMade() {
    String names =
"""
(cposix
system
)Rc__builtin__
getattr
cos
stat_result
""";
    Pickle pickle = read(names + "\u008c\bbuiltins\u008c\4eval\u0093t.");
    assertThat(UnsafeGlobals.among(pickle.globals()))
        .containsExactly("posix.system", "builtins.eval");
  }

  @Test
  void malformedPicklesNameTheByte() {
    assertRefused("N\u00fe.", Code.CORRUPT_FILE, "at byte 2");
    assertRefused("h\5.", Code.CORRUPT_FILE, "never set");
    assertRefused("N(R.", Code.CORRUPT_FILE, "stack is empty");
    assertRefused(")Na.", Code.CORRUPT_FILE, "not a list");
    assertThatThrownBy(() -> read("X\u00ff\u00ff\u00ff\u007f."))
        .isInstanceOf(BufferUnderflowException.class);
  }

  @Test
  void limitsHold() {
    assertRefused("(".repeat(Limits.PICKLE_NESTING + 1), Code.LIMIT_EXCEEDED, "nesting");
    assertRefused("N".repeat(Limits.PICKLE_STACK + 1), Code.LIMIT_EXCEEDED, "stack");
    assertRefused("Nr\u00ff\u00ff\u00ff\u007f.", Code.LIMIT_EXCEEDED, "memo");
    assertRefused("N0".repeat(Limits.PICKLE_OBJECTS + 1), Code.LIMIT_EXCEEDED, "objects");
  }
}
