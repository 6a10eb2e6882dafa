package dev.zdoctor.finding;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShellTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "plain",
        "a b",
        "it's",
        "$(echo x)",
        "a;b`c`",
        "*",
        "~",
        "new\nline",
        "esc\u001b[2J",
        "a\\b",
        "!",
        "模型",
        "=x"
      })
  void aShellReadsBackTheWord(String word) throws Exception {
    Process shell = new ProcessBuilder("bash", "-c", Shell.command("printf", "%s", word)).start();
    assertThat(new String(shell.getInputStream().readAllBytes(), UTF_8)).isEqualTo(word);
    assertThat(Shell.command(word).codePoints()).noneMatch(Shell::isUnprintable);
  }

  @Test
  void aPathIsNeverAnOption() {
    assertThat(Shell.zdoctor("check", Path.of("--force"))).isEqualTo("zdoctor check ./--force");
  }
}
