package dev.zdoctor.app;

import dev.zdoctor.check.ExportCheck;
import dev.zdoctor.check.Subject;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.layout.Run;
import dev.zdoctor.layout.Selection;
import dev.zdoctor.model.Block;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Shell;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Words;
import java.nio.file.Path;

/** Finds the one checkpoint that a path means. */
final class Locate {
  private Locate() {}

  /** A run folder without shards of its own means its newest checkpoint, and the report says so. */
  static Checkpoint weights(Path path, Selection selection, Report.Builder report) {
    Run run = Run.in(path);
    if (run.checkpoints().isEmpty() || Checkpoint.hasShards(path)) {
      return Checkpoint.at(path, selection);
    }
    report.fact("checkpoint", run.newest().toString());
    run.otherBest().ifPresent(best -> report.fact("best_model_checkpoint", best));
    report.show(
        new Block.Paragraph(
            "Using "
                + Words.name(run.newest())
                + ", the newest of "
                + Words.count(run.checkpoints().size(), "checkpoint")
                + "."
                + run.otherBest()
                    .map(best -> " The Trainer's best model is " + best + ".")
                    .orElse("")));
    return Checkpoint.at(run.newest(), selection);
  }

  /** Another model that an option names. It must be readable. */
  static Source model(Path path, String option) {
    Checkpoint checkpoint = Checkpoint.at(path, Selection.DEFAULT);
    Source source = checkpoint.export().orElseGet(checkpoint::main);
    source.findings().stream()
        .filter(Finding::blocks)
        .findFirst()
        .ifPresent(
            finding -> {
              throw new Fault(
                  Finding.error(
                          Code.BAD_USAGE,
                          option + " " + path + " cannot be used: " + finding.message(),
                          finding.fix())
                      .inFiles(finding.files()));
            });
    if (ExportCheck.judge(Subject.of(checkpoint), source).has(Code.EMPTY_TENSOR)) {
      throw new Fault(
          Code.BAD_USAGE,
          option + " " + path + " cannot be used: it has empty tensors.",
          Shell.zdoctor("check", path));
    }
    return source;
  }
}
