package dev.zdoctor.check;

import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.stream.Streamer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Reads the data: checksums, NaN and infinity, dead matrices, and each copy of the weights against
 * the others.
 */
public record DeepCheck(Streamer streamer) implements Check {

  @Override
  public void run(Subject subject, Report.Builder report) {
    Checkpoint checkpoint = subject.checkpoint();
    Optional<Source> shards = Optional.ofNullable(checkpoint.shards()).filter(Source::readable);
    List<Source> loaded = Checks.loaded(checkpoint).stream().filter(Source::readable).toList();
    List<Finding> findings = new ArrayList<>();
    List<Finding> ofShards = new ArrayList<>();
    shards.ifPresent(
        source -> {
          ofShards.addAll(values(source, report));
          ofShards.addAll(LiveCopyCheck.run(checkpoint, source, streamer));
        });
    for (Source export : loaded) {
      List<Finding> own = values(export, report);
      boolean curable = shards.isPresent() && ofShards.stream().noneMatch(Finding::isError);
      own.forEach(
          finding ->
              findings.add(
                  curable && finding.isError()
                      ? finding.withFix(checkpoint.command("repair"))
                      : finding));
      if (own.stream().noneMatch(Finding::isError)) {
        shards.flatMap(source -> againstShards(subject, source, export)).ifPresent(findings::add);
      }
    }
    for (Source hidden : checkpoint.exports().stream().skip(1).filter(Source::readable).toList()) {
      Source winner = checkpoint.exports().get(0);
      if (winner.readable()
          && !Comparison.ofValues(hidden.tensors(), winner.tensors(), subject.config(), streamer)
              .differing()
              .isEmpty()) {
        findings.add(Shadows.differing(winner, hidden));
      }
    }
    List<Source> read =
        Stream.concat(
                checkpoint.sources().stream(),
                loaded.stream().filter(source -> !checkpoint.sources().contains(source)))
            .filter(Source::readable)
            .toList();
    // Values that come from altered bytes say nothing of their own.
    if (Integrity.ofWhatWasRead(streamer, read).isEmpty()) {
      report.addAll(findings).addAll(ofShards.stream().map(subject::weighShards).toList());
    }
    for (Finding finding : Integrity.ofEverything(streamer, read)) {
      boolean inShards =
          shards
              .filter(source -> new HashSet<>(source.paths()).containsAll(finding.files()))
              .isPresent();
      report.add(inShards ? subject.weighShards(finding) : finding);
    }
  }

  private List<Finding> values(Source source, Report.Builder report) {
    report.unchecked(Integrity.unchecked(source));
    return Values.of(source, streamer);
  }

  private Optional<Finding> againstShards(Subject subject, Source shards, Source export) {
    Comparison comparison = Comparison.ofSources(subject, shards, export, streamer);
    return comparison.differing().isEmpty()
        ? Optional.empty()
        : Optional.of(differsFromShards(subject.checkpoint(), shards, export, comparison));
  }

  public static Finding differsFromShards(
      Checkpoint checkpoint, Source shards, Source export, Comparison comparison) {
    return ExportCheck.located(
        Finding.error(
                Code.VALUES_DIFFER,
                export.name()
                    + " differs from "
                    + shards.name()
                    + " in "
                    + comparison.describeDiffering()
                    + ".",
                "If it is meant to differ, as a best or averaged model does, keep both. To rebuild"
                    + " it from the shards:\n"
                    + checkpoint.command("repair", "--force"))
            .aboutTensors(comparison.worstFirst()),
        export);
  }
}
