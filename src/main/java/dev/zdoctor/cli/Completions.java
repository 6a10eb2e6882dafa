package dev.zdoctor.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * Writes the completion scripts, at build time. zsh gets one of its own, because it cannot load
 * picocli's from {@code fpath}.
 */
public final class Completions {
  private static final String ZSH =
      """
      #compdef zdoctor

      if ((CURRENT == 2)); then
        local -a subcommands=(
      %s  )
        _describe command subcommands
        return
      fi
      shift words
      ((CURRENT--))
      case $words[1] in
      %sesac
      """;

  private Completions() {}

  /** Takes the {@code share} folder. */
  public static void main(String[] arguments) throws IOException {
    CommandLine root = Commands.parser(Console.ofProcess(), List.of());
    write(
        Path.of(arguments[0], "bash-completion", "completions"),
        "zdoctor",
        AutoComplete.bash("zdoctor", root));
    write(
        Path.of(arguments[0], "zsh", "site-functions"),
        "_zdoctor",
        ZSH.formatted(each(root, Completions::summary), each(root, Completions::branch)));
  }

  private static void write(Path folder, String name, String script) throws IOException {
    Files.writeString(Files.createDirectories(folder).resolve(name), script);
  }

  private static String each(CommandLine root, Function<CommandSpec, String> text) {
    return root.getSubcommands().values().stream()
        .map(CommandLine::getCommandSpec)
        .map(text)
        .collect(Collectors.joining());
  }

  private static String summary(CommandSpec command) {
    return "    "
        + quote(command.name() + ":" + ManPages.prose(command.usageMessage().description()))
        + "\n";
  }

  private static String branch(CommandSpec command) {
    return command.options().stream()
        .filter(option -> !option.hidden())
        .flatMap(Completions::specifications)
        .map(specification -> "      " + quote(specification) + " \\\n")
        .collect(
            Collectors.joining(
                "",
                "  " + command.name() + ")\n    _arguments \\\n",
                "      '*:path:_files' ;;\n"));
  }

  private static Stream<String> specifications(OptionSpec option) {
    String help =
        "[" + ManPages.prose(option.description()).replaceAll("[\\[\\]:]", "\\\\$0") + "]";
    String values = List.of(option.auxiliaryTypes()).contains(Path.class) ? "_files" : " ";
    String rest =
        option.arity().max() == 0
            ? help
            : "=" + help + ":" + option.paramLabel().replace(":", "\\:") + ":" + values;
    return Stream.of(option.names()).map(name -> (option.isMultiValue() ? "*" : "") + name + rest);
  }

  private static String quote(String text) {
    return "'" + text.replace("'", "'\\''") + "'";
  }
}
