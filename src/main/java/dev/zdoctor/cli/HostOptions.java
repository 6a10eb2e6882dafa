package dev.zdoctor.cli;

import dev.zdoctor.app.Host;
import dev.zdoctor.engine.Processor;
import dev.zdoctor.stream.Progress;
import dev.zdoctor.stream.Tuning;
import picocli.CommandLine.Option;

/** The options of commands that read tensor data. */
final class HostOptions {
  @Option(names = "--device", paramLabel = "DEVICE", description = "cpu (default), cuda or cuda:N.")
  Processor processor = Processor.CPU;

  Host host(Console console, ReportOptions output) {
    return new Host(
        console.environment(),
        output.quiet ? Progress.NONE : new ProgressLine(console, System::nanoTime),
        Tuning.forThisMachine(),
        processor);
  }
}
