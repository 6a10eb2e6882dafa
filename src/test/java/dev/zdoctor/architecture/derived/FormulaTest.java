package dev.zdoctor.architecture.derived;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.zdoctor.architecture.blueprint.Reading;
import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.architecture.blueprint.Undescribed;
import dev.zdoctor.io.Numeral;
import dev.zdoctor.support.Samples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The tests of scripts/derive hold Python's evaluator to the same formulas. */
class FormulaTest {
  private static final Table EMPTY =
      new Table(Map.of(), Map.of(), List.of(), Map.of(), Map.of(), new HashMap<>());

  private static Evaluator on(Map<?, ?> config) {
    return new Evaluator(
        EMPTY, Fields.of(config), new Work(new Reading(Path.of("config.json"), false, "")));
  }

  static List<String> formulas() throws IOException {
    return Files.readAllLines(Samples.path("formulas.txt"));
  }

  @ParameterizedTest
  @MethodSource("formulas")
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
