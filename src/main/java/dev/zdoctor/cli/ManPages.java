package dev.zdoctor.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * Writes a man page for each command from its help, at build time. picocli's own generator stops at
 * AsciiDoc, which would take a Ruby toolchain to finish.
 */
public final class ManPages {
  private ManPages() {}

  /** Takes the {@code share} folder, the version and the release's time. */
  public static void main(String[] arguments) throws IOException {
    Path folder = Files.createDirectories(Path.of(arguments[0], "man", "man1"));
    String release =
        OffsetDateTime.parse(arguments[2]).toLocalDate() + " \"zdoctor " + arguments[1] + "\"";
    CommandLine root = Commands.parser(Console.ofProcess(), List.of());
    List<CommandSpec> commands =
        Stream.concat(Stream.of(root), root.getSubcommands().values().stream())
            .map(CommandLine::getCommandSpec)
            .toList();
    for (CommandSpec command : commands) {
      Files.writeString(
          folder.resolve(command.qualifiedName("-") + ".1"), page(command, release, commands));
    }
  }

  private static String page(CommandSpec command, String release, List<CommandSpec> all) {
    String name = command.qualifiedName("-");
    return ".TH %s 1 %s\n.nh\n.ad l\n".formatted(name.toUpperCase(Locale.ROOT), release)
        + section(
            "NAME", Stream.of(line(name + " - " + prose(command.usageMessage().description()))))
        + section("SYNOPSIS", Stream.of(line(prose(new CommandLine.Help(command).synopsis(0)))))
        + section(
            "COMMANDS",
            command.subcommands().values().stream()
                .map(CommandLine::getCommandSpec)
                .map(child -> entry(child.name(), child.usageMessage().description())))
        + section(
            "OPTIONS",
            Stream.<ArgSpec>concat(
                    command.positionalParameters().stream(), OptionLists.common(command).stream())
                .map(argument -> entry(label(argument), argument.description())))
        + section(
            OptionLists.RARE_HEADING.toUpperCase(Locale.ROOT),
            OptionLists.rare(command).stream()
                .map(option -> entry(label(option), option.description())))
        + footer(command)
        + section(
            "SEE ALSO",
            all.stream()
                .filter(other -> !other.equals(command))
                .map(other -> ".BR " + escape(other.qualifiedName("-")) + " (1)\n"));
  }

  private static String label(ArgSpec argument) {
    if (argument instanceof OptionSpec option) {
      return String.join(", ", option.names())
          + (option.arity().max() == 0 ? "" : " " + option.paramLabel());
    }
    return argument.paramLabel();
  }

  /** In a footer, a line such as "Examples:" heads lines that are laid out already. */
  private static String footer(CommandSpec command) {
    return ".nf\n"
        + new CommandLine.Help(command.commandLine().setUsageHelpWidth(1000).getCommandSpec())
            .footer()
            .lines()
            .filter(text -> !text.isBlank())
            .map(
                text ->
                    text.matches("\\w[\\w ]*:")
                        ? ".SH " + text.replace(":", "").toUpperCase(Locale.ROOT) + "\n.nf\n"
                        : line(text.replaceFirst("^ {2}", "")))
            .collect(Collectors.joining())
        + ".fi\n";
  }

  private static String section(String title, Stream<String> parts) {
    String body = parts.collect(Collectors.joining());
    return body.isEmpty() ? "" : ".SH " + title + "\n" + body;
  }

  private static String entry(String label, String[] description) {
    return ".TP\n\\fB" + escape(label) + "\\fR\n" + line(prose(description));
  }

  /** Help text on one line, with its format specifiers expanded. */
  static String prose(String... lines) {
    return String.join(" ", lines)
        .replace("%n", " ")
        .replace("%%", "%")
        .replaceAll("\\s+", " ")
        .strip();
  }

  /** A line that starts with a full stop would be a request. */
  private static String line(String text) {
    return (text.startsWith(".") ? "\\&" : "") + escape(text) + "\n";
  }

  private static String escape(String text) {
    return text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq");
  }
}
