package dev.zdoctor.check;

import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.stream.Streamer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads the data: checksums, NaN and infinity, dead matrices, and an export against its shards. */
public record DeepCheck(Streamer streamer) implements Check {

  @Override
  public void run(Subject subject, Report.Builder report) {
    Checkpoint checkpoint = subject.checkpoint();
    List<Source> sources =
        Stream.of(
                Optional.ofNullable(checkpoint.shards()), checkpoint.export(), checkpoint.adapter())
            .flatMap(Optional::stream)
            .filter(Source::readable)
            .toList();
    List<Finding> findings = new ArrayList<>();
    for (Source source : sources) {
      List<Tensor> tensors =
          source.tensors().stream()
              .filter(tensor -> !tensor.isAlias() && !tensor.isPlaceholder())
              .toList();
      findings.addAll(Values.judge(tensors, streamer.scan(tensors), source.location()));
      report.unchecked(Integrity.unchecked(source));
    }
    Source shards = checkpoint.shards();
    if (shards != null && shards.readable()) {
      checkpoint
          .export()
          .filter(Source::readable)
          .flatMap(export -> againstShards(subject, shards, export))
          .ifPresent(findings::add);
    }
    // Values that come from altered bytes say nothing of their own.
    if (Integrity.ofWhatWasRead(streamer, sources).isEmpty()) {
      report.addAll(findings);
    }
    report.addAll(Integrity.ofEverything(streamer, sources));
  }

  private Optional<Finding> againstShards(Subject subject, Source shards, Source export) {
    Comparison comparison =
        Comparison.ofValues(shards.tensors(), export.tensors(), subject.config(), streamer);
    if (comparison.differing().isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        ExportCheck.located(
            Finding.error(
                    Code.VALUES_DIFFER,
                    export.name()
                        + " differs from the shards in "
                        + shards.name()
                        + " in "
                        + comparison.describeDiffering()
                        + ".",
                    "If it is meant to differ, as a best or averaged model does, keep both. To"
                        + " rebuild it from the shards:\n"
                        + subject.checkpoint().command("repair", "--force"))
                .aboutTensors(comparison.worstFirst()),
            export));
  }
}
