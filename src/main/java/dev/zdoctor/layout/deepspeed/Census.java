package dev.zdoctor.layout.deepspeed;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.layout.SourceBuilder;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Limits;
import dev.zdoctor.model.Words;
import dev.zdoctor.pickle.Value;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds out which rank files are missing, left over or there twice. */
final class Census {
  private static final Duration RECENT = Duration.ofMinutes(10);

  private final Tag tag;
  private final int worldSize;
  private final SourceBuilder source;
  private final List<Path> missing = new ArrayList<>();
  private final List<Path> leftOver = new ArrayList<>();

  Census(Tag tag, int worldSize, SourceBuilder source) {
    this.tag = tag;
    this.worldSize = worldSize;
    this.source = source;
  }

  /** A number of ranks; 1 if none is recorded. */
  static int size(Value value) {
    long size = value.isPresent() ? value.asLong() : 1;
    if (size > Limits.RANKS) {
      throw Fault.limit(value.file(), "ranks", Limits.RANKS);
    }
    if (size < 1) {
      throw value.expected("a positive number");
    }
    return (int) size;
  }

  /**
   * The readable states of ranks 0 to {@code count - 1}, in order; all of them unless a finding
   * says otherwise.
   */
  <S extends RankState> List<S> take(
      List<RankReader.Attempt<S>> attempts, int count, IntFunction<String> expectedName) {
    Map<Integer, S> byRank = new TreeMap<>();
    Set<Integer> present = new HashSet<>();
    for (RankReader.Attempt<S> attempt : attempts) {
      S state = attempt.state();
      if (attempt.file().rank() >= count) {
        leftOver.add(attempt.file().path());
        continue;
      }
      present.add(attempt.file().rank());
      if (state == null) {
        source.add(requireNonNull(attempt.failure()));
      } else {
        keep(state, byRank.putIfAbsent(state.rank(), state));
      }
    }
    IntStream.range(0, count)
        .filter(rank -> !present.contains(rank))
        .forEach(rank -> missing.add(tag.folder().resolve(expectedName.apply(rank))));
    return List.copyOf(byRank.values());
  }

  /** Reports what all calls of {@link #take} found. */
  void report() {
    if (!missing.isEmpty()) {
      source.add(
          missing(
              tag,
              "Of the files that "
                  + Words.count(worldSize, "rank")
                  + " saved, "
                  + Words.count(missing.size(), "file", "is", "are")
                  + " missing: "
                  + Words.names(missing)
                  + ".",
              missing));
    }
    if (!leftOver.isEmpty()) {
      source.add(
          Finding.warning(
                  Code.STALE_FILE,
                  "This save has "
                      + Words.count(worldSize, "rank")
                      + "; "
                      + Words.count(leftOver.size(), "file", "is", "are")
                      + " left from another one, and not used: "
                      + Words.names(leftOver)
                      + ".",
                  "Move them out of "
                      + Words.name(tag.folder())
                      + "; DeepSpeed's own tools stumble over them.")
              .inFiles(leftOver));
    }
  }

  static Finding missing(Tag tag, String message, List<Path> files) {
    Instant recently = Instant.now().minus(RECENT);
    boolean fresh =
        tag.entries().stream()
            .anyMatch(
                entry -> Instant.ofEpochMilli(entry.toFile().lastModified()).isAfter(recently));
    return Finding.error(
            Code.MISSING_RANK,
            message
                + (fresh
                    ? " The folder changed in the last "
                        + RECENT.toMinutes()
                        + " minutes, so a save or copy may still be under way."
                    : ""),
            "If each node saved to its own disk, add the other nodes' folders with --shards DIR."
                + " Otherwise restore the files, or use an earlier checkpoint.")
        .inFiles(files);
  }

  private void keep(RankState state, @Nullable RankState earlier) {
    RankState.Header header = state.header();
    if (earlier == null) {
      source.include(header.input(), header.storages(), header.unsafeGlobals());
    } else if (earlier.header().file().bf16() != header.file().bf16()
        || !earlier.marks().equals(state.marks())
        || !Agreement.contents(earlier).equals(Agreement.contents(state))) {
      source.add(
          Finding.error(
                  Code.MIXED_SAVE,
                  "Two different files claim one rank: "
                      + earlier.path()
                      + " and "
                      + state.path()
                      + ".",
                  "Move the files of the older save away.")
              .inFile(state.path()));
    }
  }
}
