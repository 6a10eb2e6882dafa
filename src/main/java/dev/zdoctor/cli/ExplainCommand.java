package dev.zdoctor.cli;

@picocli.CommandLine.Command(name = "explain")
final class ExplainCommand {
  ExplainCommand(Console console) {}
}
