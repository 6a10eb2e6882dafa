package dev.zdoctor.architecture.derived;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.zdoctor.architecture.blueprint.Reading;
import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.architecture.blueprint.Undescribed;
import dev.zdoctor.io.Numeral;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each expected value is what Python gives. */
class FormulaTest {
  private static final Table EMPTY =
      new Table(Map.of(), Map.of(), List.of(), Map.of(), Map.of(), new HashMap<>());

  private static Evaluator on(Map<?, ?> config) {
    return new Evaluator(
        EMPTY, Fields.of(config), new Work(new Reading(Path.of("config.json"), false, "")));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-7 // 2 == -4",
        "-7 % 3 == 2",
        "1 // 0.1 == 9",
        "int(-2.7) == -2",
        "[round(2.5), round(3.5)] == [2, 4]",
        "2 ** -1 == 0.5",
        "1 + 2 * 3 ** 2 == 19",
        "10 - 3 - 2 == 5",
        "int(log2(536870912)) == 29",
        "(0 or None or 5) == 5",
        "(3 and 0) == 0",
        "not [] and not None",
        "True + True == 2",
        "(1 if False else 2 if True else 3) == 2",
        "[1, 2, 3][-1] == 3",
        "slice([1, 2, 3, 4], 1, -1, None) == [2, 3]",
        "slice([1, 2, 3], None, None, -1) == [3, 2, 1]",
        "sum([i * i for i in range(4)]) == 14",
        "fold(3, 1, lambda i, j: j * 2 + i) == 12",
        "2.0 in [1, 2]",
        "[1, 2] * 2 == [1, 2, 1, 2]",
        "max(1, 2.5, 2) == 2.5",
        "1e-05 < 1",
        "at_layer(dict(\"05\", 7), 5) == 7"
      })
  void followsPython(String formula) {
    assertThat(on(Map.of()).value(formula)).isEqualTo(true);
  }

  @Test
  void aSizeNamesTheFieldsOfTheArmThatWasTaken() {
    Evaluator evaluator =
        on(Map.of("wide", true, "width", new Numeral("6"), "heads", new Numeral("2")));
    assertThat(evaluator.value("width // heads if wide else absent"))
        .isEqualTo(new Size(3, List.of("width", "heads"), false));
  }

  @Test
  void workIsBounded() {
    assertThatThrownBy(
            () -> on(Map.of("n", new Numeral("9999999999"))).value("[i for i in range(n)]"))
        .isInstanceOf(Undescribed.class);
  }
}
