package dev.zdoctor.check.data;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.engine.Scan;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.io.InputFile;
import dev.zdoctor.io.Storage;
import dev.zdoctor.stream.Streamer;
import dev.zdoctor.tensor.SavedState;
import dev.zdoctor.tensor.Source;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What reading all of a checkpoint's shards showed.
 *
 * @param weightsAreAsSaved whether their bytes have their checksums
 * @param files as they were when they were read
 */
public record ShardData(
    List<Finding> ofWeights,
    List<Finding> ofTheRest,
    boolean weightsAreAsSaved,
    List<InputFile> files) {
  public static final ShardData UNREAD = new ShardData(List.of(), List.of(), false, List.of());

  /** The checkpoint is as its files have it, with any container. Each byte is read once. */
  public static ShardData read(Checkpoint saved, Streamer streamer) {
    Source shards = saved.shards();
    if (shards == null || !shards.readable()) {
      return UNREAD;
    }
    LiveCopyCheck.prepare(shards, streamer);
    List<Finding> values = new ArrayList<>(Values.of(shards, streamer));
    values.addAll(LiveCopyCheck.run(saved, shards, streamer));
    List<Storage> inWeights = Integrity.mismatches(streamer, List.of(shards), List.of());

    List<SavedState.Moment> moments = requireNonNull(shards.training()).state().moments();
    Map<String, Scan> scans =
        streamer.scan(moments.stream().map(SavedState.Moment::values).toList());
    List<Storage> elsewhere =
        new ArrayList<>(Integrity.mismatches(streamer, List.of(shards), shards.storages()));
    elsewhere.removeAll(new HashSet<>(inWeights));

    // Values that come from altered bytes say nothing of their own.
    return new ShardData(
        inWeights.isEmpty() ? values : Integrity.findings(inWeights),
        elsewhere.isEmpty()
            ? StateValues.judge(moments, scans)
            : Integrity.outsideWeights(elsewhere),
        inWeights.isEmpty(),
        shards.files());
  }

  public List<Finding> findings() {
    return Stream.concat(ofWeights.stream(), ofTheRest.stream()).toList();
  }

  /** Inference does not depend on the optimizer's state. */
  public ShardData forInference() {
    return new ShardData(
        ofWeights, ofTheRest.stream().map(Finding::softened).toList(), weightsAreAsSaved, files);
  }

  boolean hasSoundWeights() {
    return weightsAreAsSaved && ofWeights.stream().noneMatch(Finding::isError);
  }
}
