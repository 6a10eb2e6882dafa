package dev.zdoctor.command.repair;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.check.Checks;
import dev.zdoctor.check.CompanionCheck;
import dev.zdoctor.check.Locate;
import dev.zdoctor.check.Subject;
import dev.zdoctor.checkpoint.AdapterFiles;
import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.checkpoint.ModelFiles;
import dev.zdoctor.checkpoint.Run;
import dev.zdoctor.checkpoint.Selection;
import dev.zdoctor.command.Guard;
import dev.zdoctor.command.Overview;
import dev.zdoctor.finding.Block;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Facts;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Report;
import dev.zdoctor.finding.Words;
import dev.zdoctor.format.OutputFormat;
import dev.zdoctor.io.Disk;
import dev.zdoctor.io.staging.Backups;
import dev.zdoctor.io.staging.Leftovers;
import dev.zdoctor.io.staging.Staging;
import dev.zdoctor.stream.EngineSession;
import dev.zdoctor.stream.Host;
import dev.zdoctor.stream.Streamer;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Source;
import dev.zdoctor.tensor.Training;
import dev.zdoctor.write.Companion;
import dev.zdoctor.write.ModelAssembler;
import dev.zdoctor.write.ModelWriter;
import dev.zdoctor.write.OutputFiles;
import dev.zdoctor.write.OutputModel;
import dev.zdoctor.write.Part;
import dev.zdoctor.write.Summary;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * {@code zdoctor repair}: makes a folder itself load. Whatever it replaces moves to a backup
 * folder.
 *
 * @param dtype null for the config's, or else the one of training
 * @param from another checkpoint to take the weights from
 */
public record Repair(
    Host host,
    Selection selection,
    ModelAssembler assembly,
    @Nullable DType dtype,
    long maxShardBytes,
    @Nullable Path from,
    boolean force,
    boolean dryRun) {
  public Report run(Path path) {
    return Guard.report(
        path,
        report -> {
          try (EngineSession worksite = host.open()) {
            repair(
                Files.isRegularFile(path) || Checkpoint.isTag(path)
                    ? Checkpoint.at(path, Selection.DEFAULT).folder()
                    : path,
                path,
                worksite,
                report);
          }
        });
  }

  private void repair(Path folder, Path asked, EngineSession worksite, Report.Builder report) {
    Path base = assembly.base();
    if (base != null && !Files.exists(base)) {
      throw new Fault(
          Code.BAD_USAGE,
          "--base " + base + " does not exist.",
          "Name the model that training started from.");
    }
    boolean finished = false;
    Run run = Run.in(folder);
    for (Path stopped :
        run.checkpoints().isEmpty() ? List.of(folder) : List.of(folder, run.newest())) {
      if (dryRun && Leftovers.hasUnfinishedSwap(stopped)) {
        report.conclude(
            "An earlier repair was stopped while it renamed its files. Repairing would finish that"
                + " first.");
        return;
      }
      for (String note : Leftovers.finishSwaps(stopped)) {
        report.show(new Block.Paragraph(note));
        finished = true;
      }
    }
    Selection own = from == null ? selection : selection.forRecipient();
    boolean hasExport = !ModelFiles.weightsIn(folder).isEmpty();
    Checkpoint found =
        Checkpoint.isTag(asked)
            ? Checkpoint.at(asked, own)
            : hasExport || from != null
                ? Checkpoint.at(folder, own)
                : Locate.weights(folder, selection, report);
    Checkpoint checkpoint =
        found.withExportsOf(
            Checkpoint.isTag(asked) && !ModelFiles.weightsIn(asked).isEmpty()
                ? asked
                : found.folder());
    if (from == null) {
      Locate.requireShardsFor(selection, checkpoint.main());
    }
    Subject subject = Subject.of(checkpoint, null, report);
    report.show(Overview.of(checkpoint)).fact("changed", finished);
    if (report.hasError()) {
      return;
    }
    Subject donor = from == null ? subject : donor(from, subject, report);
    Cure cure;
    try (Streamer streamer = worksite.streamer(report)) {
      cure = new CureChooser(subject, donor, from != null, force, streamer, report).cure();
    }
    if (from == null && checkpoint.path().equals(folder) && !run.checkpoints().isEmpty()) {
      report
          .fact("newest_checkpoint", run.newest().toString())
          .show(
              new Block.Paragraph(
                  "This is the run folder's own model. Its newest checkpoint is "
                      + Words.name(run.newest())
                      + "."));
      if (cure instanceof Cure.Rebuild rebuild
          && rebuild.source().kind() == Source.Kind.SHARDS
          && !run.meansOwnSave(selection)) {
        throw new Fault(
            Code.BAD_USAGE,
            "The run folder's own save, "
                + rebuild.source().name()
                + ", is older than "
                + Words.name(run.newest())
                + ", so either may be meant.",
            "Choose one:\n"
                + checkpoint.command("repair", "--from", run.newest())
                + "\n"
                + checkpoint.command("repair", "--tag=" + rebuild.source().name()));
      }
    }
    if (cure instanceof Cure.SetAside aside) {
      setAside(checkpoint.folder(), aside, report);
    } else if (cure instanceof Cure.Rebuild rebuild) {
      rebuild(checkpoint, rebuild, worksite, report);
    }
    report.addAll(CompanionCheck.pointers(CompanionCheck.ofModel(checkpoint)));
    boolean recoded =
        !report.hasError() && recode(checkpoint.withExportsOf(checkpoint.folder()), report);
    if (cure instanceof Cure.None && !recoded) {
      report.conclude(
          (report.hasError() ? "" : "The weights are sound. ")
              + (finished ? "Nothing else was changed." : "Nothing was changed."));
    }
    if (!dryRun && !report.hasError() && !(cure instanceof Cure.None)) {
      reportWhatIsLeft(checkpoint.withExportsOf(checkpoint.folder()), report);
    }
    if (!report.hasError()
        && !dryRun
        && subject.config() == null
        && !ModelFiles.modelIn(checkpoint.folder()).isEmpty()
        && !Disk.exists(checkpoint.folder().resolve(ModelFiles.CONFIG))) {
      report.conclude(
          "from_pretrained will not load the folder until it has a config.json. --config FILE puts"
              + " one there.");
    }
  }

  private Subject donor(Path path, Subject subject, Report.Builder report) {
    Subject donor = Subject.of(Locate.weights(path, selection.forDonor(), report));
    Locate.requireShardsFor(selection, donor.checkpoint().main());
    return subject.config() == null ? donor : donor.withConfig(subject.config());
  }

  /** One cure mends one file, and a folder may have several adapters. */
  private static void reportWhatIsLeft(Checkpoint checkpoint, Report.Builder report) {
    Subject subject = Subject.of(checkpoint);
    AdapterFiles.allFiles(checkpoint)
        .forEach(
            rivals ->
                report.addAll(
                    Checks.judge(subject, rivals.get(0)).findings().stream()
                        .filter(Finding::isError)
                        .toList()));
  }

  /** Returns whether there was anything to write again. */
  private boolean recode(Checkpoint checkpoint, Report.Builder report) {
    Map<String, Companion> files = Recoding.neededIn(checkpoint);
    if (files.isEmpty()) {
      return false;
    }
    Path folder = checkpoint.folder();
    Path backup = Backups.fresh(folder);
    if (!dryRun) {
      Recoding.write(folder, files, backup);
      report.fact("changed", true);
    }
    describe(
        List.copyOf(files.keySet()),
        files.keySet().stream().map(folder::resolve).toList(),
        backup,
        report);
    return true;
  }

  private void setAside(Path folder, Cure.SetAside cure, Report.Builder report) {
    Path backup = Backups.fresh(folder);
    describe(List.of(), cure.files(), backup, report);
    if (!dryRun) {
      try (Staging staging = Staging.in(folder, "", "aside", false)) {
        staging.publish(List.of(), cure.files(), backup);
      }
      report.fact("changed", true);
    }
    report.conclude(
        "Loaders " + (dryRun ? "would then" : "now") + " pick " + cure.revealed().name() + ".");
  }

  private void rebuild(
      Checkpoint checkpoint, Cure.Rebuild cure, EngineSession worksite, Report.Builder report) {
    Source source = cure.source();
    Optional<DType> configured =
        Optional.ofNullable(cure.subject().config())
            .flatMap(ModelConfig::dtype)
            .filter(DType::floating);
    // The folder's own export is only being renamed or given a config, and must not lose precision
    // by it.
    Optional<DType> own =
        source.mainDtype().filter(unused -> source.kind() != Source.Kind.SHARDS && from == null);
    DType chosen =
        Optional.ofNullable(dtype)
            .or(() -> own)
            .or(() -> configured)
            .or(() -> Optional.ofNullable(source.training()).map(Training::dtype))
            .or(source::mainDtype)
            .orElse(DType.F32);
    OutputModel product = assembly.of(cure.subject(), source, chosen, report).orElse(null);
    if (product == null || report.hasError()) {
      report.conclude("Rebuilding would not give a model that loads. Nothing was changed.");
      return;
    }
    report.drop(
        finding ->
            finding.code() == Code.WRAPPED_NAMES
                || (finding.code() == Code.UNSAFE_PICKLE
                    && source.kind() != Source.Kind.SHARDS
                    && from == null));
    Path folder = checkpoint.folder();
    // Otherwise a config stays as it is.
    boolean newConfig =
        configured.filter(chosen::equals).isEmpty()
            || Subject.of(checkpoint).hasConfigFromElsewhere()
            || Optional.ofNullable(cure.subject().config())
                .flatMap(config -> config.text("transformers_weights"))
                .isPresent();
    Predicate<String> replaces =
        name ->
            name.equals(ModelFiles.CONFIG)
                ? newConfig
                : name.endsWith(ModelFiles.ADAPTER_CONFIG)
                    || name.equals(ModelFiles.ADAPTER_SIDE_FILE);
    OutputFormat format = product.format(null, report);
    Path backup = Backups.fresh(folder);
    Supplier<OutputFiles> latest =
        () -> {
          OutputFiles fresh =
              OutputFiles.of(
                  product,
                  folder,
                  format,
                  maxShardBytes,
                  name -> Disk.exists(folder.resolve(name)) && !replaces.test(name));
          return fresh.displacing(
              Stream.concat(cure.alsoAside().stream(), fresh.displaced().stream())
                  .distinct()
                  .toList(),
              backup);
        };
    OutputFiles delivery = latest.get();
    List<Path> displaced = delivery.displaced();
    ModelWriter writer = new ModelWriter(product, delivery, Part.WHOLE, report);
    if (dryRun) {
      try (Streamer streamer = worksite.streamer(report)) {
        if (!writer.proved(streamer)) {
          return;
        }
      }
      describe(delivery.names(), displaced, backup, report);
      report
          .unchecked("the checksums of " + source.name() + " (they are verified while writing)")
          .conclude(
              "The weights would come from "
                  + source.location()
                  + ", in "
                  + chosen.label()
                  + ". Nothing was changed.");
    } else if (writer.write(worksite, latest) == ModelWriter.Outcome.PUBLISHED) {
      describe(writer.delivery().names(), writer.delivery().displaced(), backup, report);
      report.fact("changed", true);
      if (from != null) {
        report.conclude("The weights came from " + source.location() + ".");
      }
      Summary.ofWriting(product, writer.delivery(), report);
    } else {
      report.conclude("Nothing was changed.");
    }
  }

  private void describe(
      List<String> written, List<Path> displaced, Path backup, Report.Builder report) {
    report.fact(
        "plan",
        Facts.of(
            "write",
            written,
            "move",
            displaced.stream().map(Words::name).toList(),
            "backup",
            backup.toString()));
    List<List<String>> rows = new ArrayList<>();
    displaced.forEach(
        file ->
            rows.add(
                List.of(
                    dryRun ? "would move" : "moved",
                    Words.name(file),
                    "to " + Backups.FOLDER + "/" + Words.name(backup) + "/")));
    written.forEach(name -> rows.add(List.of(dryRun ? "would write" : "wrote", name)));
    report.conclude(new Block.Table(List.of(), rows));
  }
}
