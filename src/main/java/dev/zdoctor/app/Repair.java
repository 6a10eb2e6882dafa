package dev.zdoctor.app;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.check.Subject;
import dev.zdoctor.format.Disk;
import dev.zdoctor.format.Leftovers;
import dev.zdoctor.format.OutputFormats;
import dev.zdoctor.format.Staging;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.layout.ModelFiles;
import dev.zdoctor.layout.Run;
import dev.zdoctor.layout.Selection;
import dev.zdoctor.model.Block;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Facts;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Training;
import dev.zdoctor.model.Words;
import dev.zdoctor.plan.Part;
import dev.zdoctor.stream.Streamer;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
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
    Assembly assembly,
    @Nullable DType dtype,
    long maxShardBytes,
    @Nullable Path from,
    boolean force,
    boolean dryRun) {
  private static final String BACKUPS = "zdoctor-backup";

  public Report run(Path path) {
    return Guard.report(
        path,
        report -> {
          try (Worksite worksite = host.open()) {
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

  private void repair(Path folder, Path asked, Worksite worksite, Report.Builder report) {
    Run run = Run.in(folder);
    for (Path stopped :
        run.checkpoints().isEmpty() ? List.of(folder) : List.of(folder, run.newest())) {
      if (dryRun && Leftovers.hasUnfinishedSwap(stopped)) {
        report.conclude(
            "An earlier repair was stopped while it renamed its files. Repairing would finish that"
                + " first.");
        return;
      }
      if (!Leftovers.finishSwaps(stopped).isEmpty()) {
        report.show(
            new Block.Paragraph(
                "Finished an earlier repair, which was stopped while it renamed its files."));
      }
    }
    boolean hasExport = !ModelFiles.weightsIn(folder).isEmpty();
    Checkpoint found =
        Checkpoint.isTag(asked)
            ? Checkpoint.at(asked, selection)
            : hasExport || from != null
                ? Checkpoint.at(folder, selection)
                : Locate.weights(folder, selection, report);
    Checkpoint checkpoint =
        found.withExportsOf(
            Checkpoint.isTag(asked) && !ModelFiles.weightsIn(asked).isEmpty()
                ? asked
                : found.folder());
    if (from == null) {
      checkpoint.main();
    }
    Subject subject = Subject.of(checkpoint, null, report);
    report.show(Overview.of(checkpoint)).fact("changed", false);
    if (report.hasError()) {
      return;
    }
    Subject donor = from == null ? subject : donor(from, subject, report);
    Cure cure;
    try (Streamer streamer = worksite.streamer(report)) {
      cure = new Diagnosis(subject, donor, from != null, force, streamer, report).cure();
    }
    if (cure instanceof Cure.SetAside aside) {
      setAside(checkpoint.folder(), aside, report);
    } else if (cure instanceof Cure.Rebuild rebuild) {
      rebuild(checkpoint, rebuild, worksite, report);
    } else {
      report.conclude(
          report.hasError()
              ? "Nothing was changed."
              : "The weights are sound. Nothing was changed.");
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
    Subject donor = Subject.of(Locate.weights(path, Selection.DEFAULT, report));
    donor.checkpoint().main();
    return subject.config() == null ? donor : donor.withConfig(subject.config());
  }

  private void setAside(Path folder, Cure.SetAside cure, Report.Builder report) {
    Path backup = freshBackup(folder);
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
      Checkpoint checkpoint, Cure.Rebuild cure, Worksite worksite, Report.Builder report) {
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
    Product product = assembly.of(cure.subject(), source, chosen, report).orElse(null);
    if (product == null || report.hasError()) {
      report.conclude("Rebuilding would not give a model that loads. Nothing was changed.");
      return;
    }
    report.drop(finding -> finding.code() == Code.WRAPPED_NAMES);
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
            name.equals(ModelFiles.CONFIG) ? newConfig : name.endsWith(ModelFiles.ADAPTER_CONFIG);
    Delivery delivery =
        Delivery.of(
            product,
            folder,
            OutputFormats.DEFAULT,
            maxShardBytes,
            name -> Disk.exists(folder.resolve(name)) && !replaces.test(name));
    List<Path> displaced =
        Stream.concat(cure.alsoAside().stream(), delivery.displaced().stream()).distinct().toList();
    Path backup = freshBackup(folder);
    delivery = delivery.displacing(displaced, backup);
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
    } else if (writer.write(worksite) == ModelWriter.Outcome.PUBLISHED) {
      describe(delivery.names(), displaced, backup, report);
      report.fact("changed", true);
      Summary.ofWriting(product, delivery, report);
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
                    "to " + BACKUPS + "/" + Words.name(backup) + "/")));
    written.forEach(name -> rows.add(List.of(dryRun ? "would write" : "wrote", name)));
    report.conclude(new Block.Table(List.of(), rows));
  }

  private static Path freshBackup(Path folder) {
    Path backups = folder.resolve(BACKUPS);
    if (Disk.exists(backups) && !Files.isDirectory(backups, LinkOption.NOFOLLOW_LINKS)) {
      throw Fault.about(
          Code.OUTPUT_EXISTS,
          backups,
          "is not a plain folder, so no backup can go there",
          "Move it away.");
    }
    return IntStream.iterate(1, number -> number + 1)
        .mapToObj(number -> backups.resolve(Integer.toString(number)))
        .filter(Predicate.not(Disk::exists))
        .findFirst()
        .orElseThrow();
  }
}
