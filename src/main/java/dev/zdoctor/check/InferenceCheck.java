package dev.zdoctor.check;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.format.Disk;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.layout.CompanionFiles;
import dev.zdoctor.layout.ModelFiles;
import dev.zdoctor.layout.Run;
import dev.zdoctor.model.Block;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Whether {@code from_pretrained} works on the folder as it is now, and which file it takes. */
public final class InferenceCheck implements Check {

  @Override
  public void run(Subject subject, Report.Builder report) {
    Checkpoint checkpoint = subject.checkpoint();
    List<Source> loaded =
        Stream.concat(checkpoint.export().stream(), checkpoint.adapter().stream()).toList();
    report.fact("loads", loaded.stream().map(Source::name).toList());
    if (loaded.isEmpty()) {
      report.add(notConsolidated(checkpoint));
      return;
    }
    report.show(
        new Block.Paragraph(
            "from_pretrained picks "
                + loaded.stream()
                    .map(Source::name)
                    .collect(Collectors.joining(", and on top of it "))
                + "."));
    Path folder = checkpoint.folder();
    if (checkpoint.export().isPresent() && !Disk.exists(folder.resolve(ModelFiles.CONFIG))) {
      report.add(
          Fault.about(
                  Code.BAD_CONFIG,
                  folder.resolve(ModelFiles.CONFIG),
                  "is missing, and from_pretrained cannot build the model without it",
                  "Copy it from the model that training started from.")
              .finding());
    }
    if (checkpoint.adapter().isEmpty() && Disk.exists(folder.resolve(ModelFiles.ADAPTER_CONFIG))) {
      report.add(
          Fault.about(
                  Code.MISSING_FILE,
                  folder.resolve(ModelFiles.ADAPTER_ENTRIES.get(0)),
                  "is missing, but adapter_config.json makes from_pretrained look for it",
                  "If the adapter is merged into these weights, move adapter_config.json away.")
              .finding());
    }
    report.addAll(CompanionCheck.forInference(checkpoint));
    ModelConfig config = subject.config();
    if (config != null && config.takesMedia() && !CompanionFiles.hasProcessor(folder)) {
      report.add(
          Finding.info(
              Code.MISSING_PROCESSOR,
              "The model takes images or sound, and there is no processor for them beside the"
                  + " weights.",
              "Load it from the base model, or copy its preprocessor_config.json here."));
    }
    if (!CompanionFiles.hasTokenizer(folder)) {
      report.add(
          Finding.info(
              Code.MISSING_TOKENIZER,
              "There is no tokenizer beside the weights.",
              "Load it from the base model, or copy its files here."));
    }
  }

  private static Finding notConsolidated(Checkpoint checkpoint) {
    Optional<Source> named = Checks.loaded(checkpoint).stream().findFirst();
    if (named.isPresent()) {
      Path home = Disk.parent(named.get().location());
      return Finding.error(
              Code.NOT_CONSOLIDATED,
              checkpoint.path()
                  + " has adapters only in subfolders, where from_pretrained does not look.",
              "Load "
                  + home
                  + ":\n"
                  + checkpoint.selection().withoutShards().command("check", home))
          .inFile(checkpoint.folder());
    }
    Run run = Run.in(checkpoint.folder());
    Path done =
        Checkpoint.standardOutputOf(
            run.meansOwnSave(checkpoint.selection()) ? checkpoint.folder() : run.newest());
    return Finding.error(
            Code.NOT_CONSOLIDATED,
            checkpoint.path() + " has no weights file that from_pretrained can load.",
            ModelFiles.weightsIn(done).isEmpty()
                ? checkpoint.command("consolidate")
                : "Load "
                    + done
                    + ", which zdoctor consolidate wrote:\n"
                    + checkpoint
                        .selection()
                        .withoutShards()
                        .command("check", done, "--for", "inference"))
        .inFile(checkpoint.folder());
  }
}
