package dev.zdoctor.cli;

@picocli.CommandLine.Command(name = "estimate")
final class EstimateCommand {
  EstimateCommand(Console console) {}
}
