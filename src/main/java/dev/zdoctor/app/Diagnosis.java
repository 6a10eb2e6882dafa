package dev.zdoctor.app;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.Comparison;
import dev.zdoctor.check.DeepCheck;
import dev.zdoctor.check.Integrity;
import dev.zdoctor.check.Judgement;
import dev.zdoctor.check.Peft;
import dev.zdoctor.check.Rescue;
import dev.zdoctor.check.Subject;
import dev.zdoctor.check.Values;
import dev.zdoctor.format.Disk;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.model.Block;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.stream.Streamer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Chooses the least invasive cure for a folder. It reads the exports' data, since zeros have the
 * right shapes too.
 *
 * @param donor where weights may be rebuilt from: the subject itself, unless {@code borrowed}
 */
record Diagnosis(
    Subject subject,
    Subject donor,
    boolean borrowed,
    boolean force,
    Streamer streamer,
    Report.Builder report) {

  Cure cure() {
    Checkpoint checkpoint = subject.checkpoint();
    Optional<Source> supply = supply();
    boolean adapter =
        supply.filter(this::holdsAdapter).isPresent()
            || (supply.isEmpty() && !checkpoint.adapters().isEmpty());
    List<Source> rivals = adapter ? checkpoint.adapters() : checkpoint.exports();
    boolean keepsModel =
        checkpoint.export().filter(export -> Checks.judge(subject, export).sound()).isPresent();
    Optional<Cure> rebuild = supply.map(source -> new Cure.Rebuild(donor, source, keepsModel));
    if (rivals.isEmpty()) {
      return rebuild.orElseGet(() -> hopeless(List.of()));
    }

    Source winner = rivals.get(0);
    Judgement judgement = Checks.judge(subject, winner);
    List<Finding> errors = errors(judgement);
    if (errors.isEmpty()) {
      Optional<Comparison> difference = supply.flatMap(source -> difference(source, winner));
      if (difference.isPresent() && force) {
        return rebuild.orElseThrow();
      }
      judgement.addTo(report);
      difference.ifPresent(found -> report.add(differs(supply.orElseThrow(), winner, found)));
      return new Cure.None();
    }
    report.show(new Block.Paragraph(errors.get(0).message()));
    if (errors.stream()
            .allMatch(
                finding ->
                    finding.code() == Code.WRAPPED_NAMES || finding.code() == Code.UNSAFE_PICKLE)
        && !force
        && !borrowed) {
      return new Cure.Rebuild(subject, winner, keepsModel);
    }
    for (int index = 1; index < rivals.size() && !borrowed; index++) {
      Source hidden = rivals.get(index);
      Judgement second = Checks.judge(subject, hidden);
      if (errors(second).isEmpty()
          && !(force && supply.flatMap(source -> difference(source, hidden)).isPresent())) {
        second.addTo(report);
        supply.ifPresent(
            source ->
                difference(source, hidden)
                    .ifPresent(found -> report.add(differs(source, hidden, found))));
        return new Cure.SetAside(filesOf(rivals.subList(0, index), hidden), hidden);
      }
    }
    return rebuild.orElseGet(() -> hopeless(errors));
  }

  private Optional<Source> supply() {
    Checkpoint checkpoint = donor.checkpoint();
    if (!borrowed) {
      return Optional.ofNullable(checkpoint.shards()).filter(Source::readable);
    }
    return checkpoint.sources().stream()
        .filter(source -> Checks.judge(donor, source).sound())
        .findFirst()
        .or(() -> Optional.of(checkpoint.main()));
  }

  private boolean holdsAdapter(Source source) {
    return source.kind() == Source.Kind.ADAPTER
        || (source.kind() == Source.Kind.SHARDS && Peft.isIn(donor.checkpoint(), source));
  }

  private List<Finding> errors(Judgement judgement) {
    List<Finding> findings = new ArrayList<>(judgement.findings());
    Source source = judgement.source();
    if (source.readable() && !judgement.has(Code.EMPTY_TENSOR)) {
      findings.addAll(Values.of(source, streamer));
      Integrity.ofWhatWasRead(streamer, List.of(source)).stream()
          .filter(finding -> !Collections.disjoint(finding.files(), source.paths()))
          .forEach(findings::add);
    }
    return findings.stream().filter(Finding::isError).toList();
  }

  private Optional<Comparison> difference(Source supply, Source export) {
    return Optional.of(Comparison.ofSources(donor, supply, export, streamer))
        .filter(comparison -> !comparison.differing().isEmpty());
  }

  /** Damaged shards differ too, and are no reason to doubt the export. */
  private Finding differs(Source supply, Source export, Comparison difference) {
    Finding finding = DeepCheck.differsFromShards(subject.checkpoint(), supply, export, difference);
    if (borrowed) {
      return finding.withFix(
          "The folder's own weights are sound. To replace them all the same, add --force.");
    }
    return Integrity.ofWhatWasRead(streamer, List.of(supply)).stream()
        .findFirst()
        .orElse(finding)
        .softened();
  }

  private Cure hopeless(List<Finding> errors) {
    Checkpoint checkpoint = subject.checkpoint();
    Source shards = checkpoint.shards();
    if (shards != null && Checkpoint.hasRankFiles(checkpoint.folder())) {
      report.addAll(shards.findings());
    } else if (errors.stream().allMatch(finding -> finding.code().kind() == Code.Kind.FLAWED)
        && !errors.isEmpty()
        && errors.stream().noneMatch(finding -> finding.code() == Code.ALL_ZERO)) {
      // The weights may be right and the config wrong.
      report.addAll(errors);
    } else {
      report.add(Rescue.elsewhere(checkpoint));
    }
    return new Cure.None();
  }

  private static List<Path> filesOf(List<Source> hiding, Source revealed) {
    Set<Path> files = new LinkedHashSet<>();
    for (int index = hiding.size() - 1; index >= 0; index--) {
      files.add(hiding.get(index).location());
    }
    hiding.forEach(source -> files.addAll(source.paths()));
    return files.stream()
        .filter(Disk::exists)
        .filter(file -> !revealed.paths().contains(file))
        .toList();
  }
}
