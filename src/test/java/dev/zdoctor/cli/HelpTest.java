package dev.zdoctor.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.io.Disk;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

class HelpTest {

  static Set<String> commands() {
    return parser().getSubcommands().keySet();
  }

  private static CommandLine parser() {
    return Commands.parser(
        new Console(
            InputStream.nullInputStream(),
            new PrintWriter(new StringWriter()),
            new PrintWriter(new StringWriter()),
            Map.of(),
            false,
            false,
            0),
        List.of());
  }

  @ParameterizedTest
  @MethodSource("commands")
  void helpFitsATerminalAndHasExamplesAndExitCodes(String command) {
    Zdoctor help = Zdoctor.text(command, "--help");
    assertThat(help.exit()).isZero();
    assertThat(help.out()).contains("Examples:", "zdoctor " + command, "Exit codes:");
    assertThat(help.out().lines()).allMatch(line -> line.length() <= 80);
  }

  @ParameterizedTest
  @MethodSource("commands")
  void theManualNamesEveryOption(String command) throws IOException {
    StringBuilder manual = new StringBuilder();
    for (Path page : Disk.list(Path.of("docs"))) {
      manual.append(Files.readString(page));
    }
    assertThat(manual)
        .contains(
            parser().getSubcommands().get(command).getCommandSpec().options().stream()
                .filter(option -> !option.hidden())
                .map(option -> option.longestName())
                .toList());
  }

  @Test
  void noArgumentsShowTheCommands() {
    assertThat(Zdoctor.text().out()).contains(commands());
  }

  @Test
  void colourHonoursNoColor() {
    Function<Map<String, String>, Boolean> colour =
        environment ->
            new Console(
                    InputStream.nullInputStream(),
                    new PrintWriter(new StringWriter()),
                    new PrintWriter(new StringWriter()),
                    environment,
                    true,
                    true,
                    80)
                .style()
                .colour();
    assertThat(
            Stream.of(Map.<String, String>of(), Map.of("NO_COLOR", "1"), Map.of("TERM", "dumb"))
                .map(colour))
        .containsExactly(true, false, false);
  }

  @Test
  void commonOptionsComeBeforeRareOnes() {
    assertThat(Zdoctor.text("consolidate", "--help").out())
        .containsSubsequence(
            "--dtype",
            "--force",
            "--json",
            "\nLess common options:\n",
            "--keep-names",
            "--threads",
            "Examples:");
    assertThat(Zdoctor.text("estimate", "--help").out()).doesNotContain("Less common");
  }
}
