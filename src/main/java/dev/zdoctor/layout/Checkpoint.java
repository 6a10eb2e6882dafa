package dev.zdoctor.layout;

import dev.zdoctor.format.Disk;
import dev.zdoctor.format.Leftovers;
import dev.zdoctor.layout.deepspeed.Tag;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Shell;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Words;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The sources of weights in one folder.
 *
 * @param path what a suggested command names to mean this checkpoint
 * @param folder where its config and tokenizer are
 * @param exports the one that a loader picks first
 * @param adapters the one that PEFT picks first
 */
public record Checkpoint(
    Path path,
    Path folder,
    Selection selection,
    @Nullable Source shards,
    List<Source> exports,
    List<Source> adapters) {

  /** Reads the metadata at whatever a user points at. The result may have no sources. */
  public static Checkpoint at(Path path, Selection selection) {
    if (!Files.exists(path)) {
      throw new Fault(
          Finding.error(
                  Code.NOT_A_CHECKPOINT,
                  path + " does not exist.",
                  "Name a checkpoint, run or model folder, or a weights file.")
              .inFile(path));
    }
    if (!Files.isDirectory(path)) {
      return atFile(path, selection);
    }
    if (Tag.isTagFolder(path)) {
      return atTag(path, selection);
    }
    Source shards = Tags.read(path, selection).orElse(null);
    boolean otherMoment =
        shards != null
            && selection.tag() != null
            && shards.readable()
            && !Tags.isCurrent(path, shards.location());
    return otherMoment
        ? new Checkpoint(path, path, selection, shards, List.of(), List.of())
        : new Checkpoint(
            path, path, selection, shards, Exports.models(path), Exports.adapters(path));
  }

  private static Checkpoint atFile(Path file, Selection selection) {
    Path folder = Disk.parent(file);
    if (Tag.isStateFile(file) && Tag.isTagFolder(folder)) {
      return atTag(folder, selection);
    }
    if (!ModelFiles.mayHoldWeights(file)) {
      return new Checkpoint(file, folder, selection, null, List.of(), List.of());
    }
    boolean adapter = Words.name(file).startsWith("adapter_model");
    List<Source> source =
        List.of(
            Exports.read(
                ModelFiles.indexOf(file).orElse(file),
                adapter ? Source.Kind.ADAPTER : Source.Kind.EXPORT));
    return new Checkpoint(
        file, folder, selection, null, adapter ? List.of() : source, adapter ? source : List.of());
  }

  private static Checkpoint atTag(Path tag, Selection selection) {
    if (selection.tag() != null && !selection.tag().equals(Disk.trueName(tag))) {
      throw new Fault(
          Code.BAD_USAGE,
          tag + " is a tag folder already, and --tag names another.",
          "Name the folder above it, or leave out --tag.");
    }
    Path parent = Disk.parent(tag);
    boolean standsAlone =
        !Disk.trueName(tag).startsWith("global_step")
            && Tags.pointer(parent).isEmpty()
            && (Files.exists(tag.resolve(ModelFiles.CONFIG))
                || !Files.exists(parent.resolve(ModelFiles.CONFIG)));
    return new Checkpoint(
        tag,
        standsAlone ? tag : parent,
        selection,
        Tags.readTag(tag, selection),
        Exports.models(tag),
        Exports.adapters(tag));
  }

  /** Whether the folder shows any sign of DeepSpeed's shards, without reading them. */
  public static boolean hasShards(Path folder) {
    return Tags.pointer(folder).isPresent() || hasRankFiles(folder);
  }

  /**
   * Whether any save is in the folder, whole or not. An empty tag folder may be one that has just
   * begun.
   */
  public static boolean hasRankFiles(Path folder) {
    return isTag(folder)
        || !Tags.all(folder).isEmpty()
        || Disk.list(folder).stream()
            .anyMatch(
                entry -> Words.name(entry).startsWith("global_step") && Files.isDirectory(entry));
  }

  public static boolean isTag(Path folder) {
    return Tag.isTagFolder(folder);
  }

  /** With the folder's exports even if they belong to another tag than the selected one. */
  public Checkpoint withExportsOf(Path home) {
    return new Checkpoint(
        path, home, selection, shards, Exports.models(home), Exports.adapters(home));
  }

  /** The Trainer's rotation deletes checkpoint-N folders, so the output goes beside one. */
  public Path standardOutput() {
    return standardOutputOf(folder);
  }

  public static Path standardOutputOf(Path folder) {
    Path real = Files.isSymbolicLink(folder) ? Disk.real(folder) : folder;
    return Run.number(real)
        .map(number -> Disk.parent(real).resolve("consolidated-" + number))
        .orElse(folder.resolve("consolidated"));
  }

  public List<Source> sources() {
    return Stream.of(Stream.ofNullable(shards), adapters.stream(), exports.stream())
        .flatMap(Function.identity())
        .toList();
  }

  /** What {@code from_pretrained} loads as the model. */
  public Optional<Source> export() {
    return exports.stream().findFirst();
  }

  /** The files of an adapter that PEFT saved in a subfolder of its name. */
  public List<Source> adaptersIn(String name) {
    return Exports.adapters(folder.resolve(name));
  }

  public Optional<Source> adapter() {
    return adapters.stream().findFirst();
  }

  /** The source with the most precise weights. Throws a fault if there is none. */
  public Source main() {
    return sources().stream()
        .findFirst()
        .orElseThrow(
            () -> {
              if (Leftovers.hasUnfinishedSwap(path)) {
                return new Fault(
                    Finding.error(
                            Code.SAVE_IN_PROGRESS,
                            "zdoctor was stopped while it renamed the files in " + path + ".",
                            Shell.zdoctor("repair", path))
                        .inFile(path));
              }
              List<Path> others =
                  Disk.list(path).stream()
                      .filter(entry -> !Words.name(entry).startsWith("."))
                      .filter(
                          entry ->
                              Files.isDirectory(entry)
                                  ? holdsWeights(entry)
                                  : ModelFiles.mayHoldWeights(entry)
                                      && !CompanionFiles.isTrainingState(entry))
                      .toList();
              return new Fault(
                  Finding.error(
                          Code.NOT_A_CHECKPOINT,
                          path
                              + " holds no DeepSpeed shards, and no weights under a name that"
                              + " loaders look for.",
                          others.isEmpty()
                              ? "Name the folder that has latest, global_step* or model.safetensors"
                                  + " in it."
                              : "Perhaps you meant:\n" + Shell.zdoctor("check", others.get(0)))
                      .inFile(path));
            });
  }

  /** Where files that belong to the model are looked for, nearest first. */
  public List<Path> homes() {
    List<Path> homes = new ArrayList<>(List.of(folder));
    if (shards != null && Files.isDirectory(shards.location())) {
      homes.add(shards.location());
    }
    if (shards != null && Run.isCheckpoint(folder)) {
      homes.add(Disk.parent(folder));
    }
    return homes;
  }

  public Optional<Path> configFile() {
    return Optional.ofNullable(selection.config()).or(() -> find(ModelFiles.CONFIG));
  }

  public Optional<Path> find(String name) {
    return homes().stream().map(home -> home.resolve(name)).filter(Disk::exists).findFirst();
  }

  /** A command on this checkpoint, with the options that selected it. */
  public String command(String name, Object... more) {
    List<Object> words = new ArrayList<>(List.of(name, path));
    words.addAll(List.of(more));
    if (selection.tag() != null) {
      words.add("--tag=" + selection.tag());
    }
    Stream.concat(
            Stream.ofNullable(selection.config()), Stream.ofNullable(selection.adapterConfig()))
        .forEach(config -> words.addAll(List.of("--config", config)));
    selection.shardFolders().forEach(other -> words.addAll(List.of("--shards", other)));
    return Shell.zdoctor(words.toArray());
  }

  private static boolean holdsWeights(Path folder) {
    return Files.isReadable(folder)
        && (Tags.pointer(folder).isPresent()
            || !ModelFiles.weightsIn(folder).isEmpty()
            || !Run.in(folder).checkpoints().isEmpty());
  }
}
