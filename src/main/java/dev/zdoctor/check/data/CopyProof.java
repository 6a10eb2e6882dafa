package dev.zdoctor.check.data;

import dev.zdoctor.check.Comparison;
import dev.zdoctor.check.Judge;
import dev.zdoctor.checkpoint.AdapterFiles;
import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.checkpoint.LoadedFiles;
import dev.zdoctor.checkpoint.ModelFiles;
import dev.zdoctor.checkpoint.Selection;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import dev.zdoctor.lora.PeftModel;
import dev.zdoctor.stream.Streamer;
import dev.zdoctor.tensor.Source;
import dev.zdoctor.tensor.Tensor;
import dev.zdoctor.tensor.WeightCopy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Looks for a copy of the shards' weights: the export beside them, or {@code consolidate}'s output.
 */
public record CopyProof(Judge judge) {

  /** What can be said before any value is compared. */
  public Copy fromMetadata() {
    Checkpoint checkpoint = judge.checkpoint();
    if (!Checkpoint.hasShards(checkpoint.folder())
        && checkpoint.shards() == null
        && Checkpoint.savesIn(checkpoint.folder()).isEmpty()) {
      return Copy.NO_SHARDS;
    }
    Source shards = checkpoint.shards();
    return shards != null
            && shards.readable()
            && LoadedFiles.in(checkpoint).isEmpty()
            && !Files.exists(checkpoint.standardOutput())
        ? Copy.NONE
        : Copy.UNPROVEN;
  }

  /**
   * For shards whose bytes have been verified. Returns the folder that has the copy.
   *
   * @param withShards compares a source's values with theirs
   */
  Optional<Path> find(Source shards, Streamer streamer, Function<Source, Comparison> withShards) {
    Checkpoint own = judge.checkpoint();
    Stream<Supplier<Optional<Judge>>> homes =
        Stream.of(() -> Optional.of(judge), () -> output(own));
    return homes
        .map(Supplier::get)
        .flatMap(Optional::stream)
        .filter(home -> isWhole(home) && holdsAll(home.checkpoint(), shards, streamer, withShards))
        .map(home -> home.checkpoint().folder())
        .findFirst();
  }

  /** Why no comparison with these shards could show that the folder's shards are spare. */
  public Optional<String> obstacle(Source shards) {
    Checkpoint checkpoint = judge.checkpoint();
    if (Checkpoint.savesIn(checkpoint.folder()).stream()
        .anyMatch(other -> !Disk.same(other, shards.location()))) {
      return Optional.of("the folder holds another save too");
    }
    Set<Path> read = new HashSet<>(shards.paths());
    Optional<Path> stranger =
        Disk.list(shards.location()).stream()
            .filter(
                entry ->
                    Files.isDirectory(entry)
                        ? read.stream().noneMatch(file -> file.startsWith(entry))
                        : ModelFiles.mayHoldWeights(entry)
                            && !read.contains(entry)
                            && !Checkpoint.isRankFile(entry))
            .findFirst();
    if (stranger.isPresent()) {
      return Optional.of(shards.name() + " also holds " + Words.name(stranger.get()));
    }
    if (checkpoint.selection().weights() != WeightCopy.AGREEING) {
      return Optional.of("--weights leaves one of their two copies unread");
    }
    return shards.findings().stream().findFirst().map(finding -> "see " + finding.code().id());
  }

  private static Optional<Judge> output(Checkpoint checkpoint) {
    try {
      return Optional.of(Judge.of(Checkpoint.at(checkpoint.standardOutput(), Selection.DEFAULT)));
    } catch (Fault none) {
      return Optional.empty();
    }
  }

  /** Whether it loads, and would without any shards. */
  private static boolean isWhole(Judge home) {
    Checkpoint checkpoint = home.checkpoint();
    List<Source> loaded = LoadedFiles.in(checkpoint);
    Stream<Path> files =
        Stream.concat(
            checkpoint.configFile().stream(),
            loaded.stream()
                .flatMap(
                    source ->
                        Stream.concat(
                            source.paths().stream(),
                            AdapterFiles.configFile(
                                checkpoint, AdapterFiles.nameOf(checkpoint, source))
                                .stream())));
    return loaded.stream().allMatch(home::isSound) && files.noneMatch(Checkpoint::dependsOnShards);
  }

  private boolean holdsAll(
      Checkpoint home, Source shards, Streamer streamer, Function<Source, Comparison> withShards) {
    Checkpoint own = judge.checkpoint();
    if (!AdapterFiles.isIn(own, shards)) {
      return home.export().map(withShards).filter(Comparison::coversLeft).isPresent();
    }
    PeftModel model = PeftModel.of(shards.tensors(), frozen -> false);
    Set<String> copied = new HashSet<>();
    for (String name : model.adapters().keySet()) {
      Optional<Source> file =
          AdapterFiles.files(home, name).stream().findFirst().filter(Source::readable);
      if (file.map(withShards).filter(Comparison::coversLeft).isEmpty()) {
        return false;
      }
      AdapterFiles.comparableTo(file.orElseThrow(), shards, own)
          .forEach(tensor -> copied.add(PeftModel.baseName(tensor.name())));
    }
    // The frozen base and its buffers count as well, since training may have changed or resized
    // them.
    List<Tensor> rest =
        model.base().stream()
            .filter(
                tensor ->
                    !tensor.isPlaceholder() && !tensor.isAlias() && !copied.contains(tensor.name()))
            .toList();
    return !model.adapters().isEmpty()
        && Comparison.ofValues(
                rest,
                home.export().map(Source::tensors).orElse(List.of()),
                judge.subject().config(),
                streamer)
            .coversLeft();
  }
}
