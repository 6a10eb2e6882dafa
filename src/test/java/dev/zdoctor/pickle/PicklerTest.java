package dev.zdoctor.pickle;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.zdoctor.finding.Fault;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PicklerTest {
  private static final Path FILE = Path.of("made.pkl");

  /**
   * Python wrote both. The object has a cycle through a tuple, keys of three kinds, a deque and a
   * huge integer.
   */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "80027d7100284b075805000000736576656e71014b014b02867102580d000000756e6465722061207475706c65710358070000006f7074696f6e7371046361726770617273650a4e616d6573706163650a7105298171067d710758020000006c727108473fd0000000000000736258050000006379636c6571095d710a680a8a05000efad5fe86710b618a05000efad5fe3030680b580100000064710c63636f6c6c656374696f6e730a64657175650a710d2952710e580a000000696e2061206465717565710f615801000000737110635f5f6275696c74696e5f5f0a7365740a71115d71125808000000696e206120736574711361857114527115580300000062696771168a090000000000000000405801000000627117635f636f646563730a656e636f64650a7118580100000078711958060000006c6174696e31711a86711b52711c752e",
        "800495d7000000000000007d94284b078c05736576656e944b014b0286948c0d756e6465722061207475706c65948c076f7074696f6e73948c086172677061727365948c094e616d6573706163659493942981947d948c026c7294473fd000000000000073628c056379636c65945d94680c8a05000efad5fe8694618a05000efad5fe3030680d8c0164948c0b636f6c6c656374696f6e73948c0564657175659493942952948c0a696e206120646571756594618c0173948f94288c08696e20612073657494908c03626967948a090000000000000000408c01629443017894752e"
      })
  void whatWasReadIsWrittenWithNothingLost(String hex) {
    byte[] once = Pickler.write(read(HexFormat.of().parseHex(hex)), FILE, id -> id);
    Value again = read(once);

    assertThat(Pickler.write(again, FILE, id -> id)).isEqualTo(once);
    assertThat(again.get("7").asText()).isEqualTo("seven");
    assertThat(again.get("options").state().get("lr").number()).contains(0.25);
    assertThat(again.get("cycle").get(0).get(0).get(1).asLong()).isEqualTo(-5_000_000_000L);
    assertThat(new String(once, ISO_8859_1))
        .contains("under a tuple", "in a deque", "in a set", "\0\0\0\0\0\0\0\0@");
  }

  @Test
  void aChangedDictKeepsItsOrder() {
    Map<String, Object> entries = new LinkedHashMap<>();
    List.of("a", "b", "c").forEach(key -> entries.put(key, key));
    Value dict = read(Pickler.write(Nodes.orderedDict(entries), FILE, id -> id));
    Value changed = read(Pickler.write(dict.with(Map.of("b", 2, "d", Nodes.NONE)), FILE, id -> id));

    assertThat(changed.entries().keySet()).containsExactly("a", "b", "c", "d");
    assertThat(changed.get("b").asLong()).isEqualTo(2);
    assertThat(changed.globalName()).isEqualTo("OrderedDict");
  }

  @Test
  void nestingIsLimited() {
    Object deep =
        Stream.iterate(Nodes.NONE, inner -> Nodes.list(List.of(inner)))
            .skip(5000)
            .findFirst()
            .orElseThrow();
    assertThatThrownBy(() -> Pickler.write(deep, FILE, id -> id)).isInstanceOf(Fault.class);
  }

  private static Value read(byte[] bytes) {
    return Pickle.read(ByteBuffer.wrap(bytes), FILE).root();
  }
}
