package dev.zdoctor.command.reshard;

import dev.zdoctor.check.Judge;
import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.checkpoint.ModelFiles;
import dev.zdoctor.checkpoint.Selection;
import dev.zdoctor.checkpoint.TrainerFiles;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Decides what {@code reshard} may replace in its output folder.
 *
 * @param names the new files, by their path in it
 */
record OutputPlace(Checkpoint checkpoint, Path out, String tag, List<String> names, boolean force) {
  /** The files that must make way, {@code latest} first. Throws a fault if they may not. */
  List<Path> displaced() {
    if (Disk.exists(out) && !Files.isDirectory(out)) {
      throw taken(out + " is a file, not a folder.", "Name another output.");
    }
    requireApartFromTheInput();
    boolean bringsWeights =
        ModelFiles.weightsIn(checkpoint.folder()).stream()
            .map(Words::name)
            .anyMatch(names::contains);
    List<Path> displaced =
        Stream.of(
                Stream.of(out.resolve(Checkpoint.LATEST)),
                names.stream().map(out::resolve),
                Disk.list(out.resolve(tag)).stream()
                    .filter(file -> Checkpoint.isRankFile(out.resolve(tag), file)),
                Disk.list(out).stream().filter(TrainerFiles::isRandomState),
                ModelFiles.weightsIn(out).stream().filter(unused -> bringsWeights))
            .flatMap(Function.identity())
            .filter(Disk::exists)
            .distinct()
            .toList();
    Set<Path> inputs =
        checkpoint.sources().stream()
            .flatMap(source -> source.paths().stream())
            .filter(Files::exists)
            .map(Disk::real)
            .collect(Collectors.toSet());
    for (Path old : displaced) {
      if (Files.isDirectory(old)
          || inputs.contains(Disk.real(Disk.parent(old)).resolve(Words.name(old)))) {
        throw taken(old + " is a folder, or part of the input.", "Name another output.");
      }
    }
    if (!force && (!displaced.isEmpty() || Checkpoint.hasShards(out))) {
      throw taken(
          out
              + " already holds "
              + (displaced.isEmpty() ? "a checkpoint" : Words.names(displaced))
              + ".",
          "Name another output, or add --force to replace what is there.");
    }
    if (!ModelFiles.weightsIn(out).isEmpty()
        && (bringsWeights || displaced.contains(out.resolve(ModelFiles.CONFIG)))
        && loads(out)
        && !(bringsWeights && loads(checkpoint.folder()))) {
      throw taken(
          out + " holds a sound model, and the checkpoint has no sound export to take its place.",
          "Name another output, or move that model away.");
    }
    return displaced;
  }

  private static boolean loads(Path folder) {
    return Judge.of(Checkpoint.at(folder, Selection.DEFAULT)).loads();
  }

  private void requireApartFromTheInput() {
    Path existing = out.toAbsolutePath().normalize();
    while (!Files.exists(existing)) {
      existing = Disk.parent(existing);
    }
    Path shards = Disk.real(checkpoint.main().location());
    if (Disk.real(existing).startsWith(shards)
        || (Files.exists(out)
            && (shards.startsWith(Disk.real(out)) || Disk.same(out, checkpoint.folder())))) {
      throw taken(
          out + " holds the input or lies among its shards, and reshard never changes those.",
          "Name a new folder.");
    }
  }

  private Fault taken(String message, String fix) {
    return new Fault(Finding.error(Code.OUTPUT_EXISTS, message, fix).inFile(out));
  }
}
