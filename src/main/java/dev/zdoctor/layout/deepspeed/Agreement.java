package dev.zdoctor.layout.deepspeed;

import dev.zdoctor.layout.SourceBuilder;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Storage;
import dev.zdoctor.model.Stored;
import dev.zdoctor.model.Words;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Looks for proof that files do not belong together. No save has an id, so agreement is only
 * evidence.
 */
final class Agreement {
  private static final String UNRECORDED_ORDER =
      "that each file is under its own rank's name (these files do not record the name)";

  private Agreement() {}

  /** torch.save records the file's name inside it, which exposes renamed and copied files. */
  static void requireOwnNames(List<? extends RankState> states, SourceBuilder source) {
    for (RankState state : states) {
      String savedAs = state.header().savedAs() + ".pt";
      Optional<RankFile> original = RankFile.named(state.path(), savedAs);
      if (original.isEmpty() && states.size() > 1) {
        source.unchecked(UNRECORDED_ORDER);
      } else if (original.isPresent() && !original.get().samePlaceAs(state.header().file())) {
        source.add(
            wrongRank(state, "was saved as " + savedAs + ", so it holds another rank's share"));
      }
    }
  }

  /**
   * Masters and moments that equal another rank's bit for bit are a copy, whatever the file says of
   * its name.
   */
  static void requireDistinct(List<OptimizerState> states, SourceBuilder source) {
    Map<List<Long>, OptimizerState> byContents = new HashMap<>();
    for (OptimizerState state : states) {
      boolean telling =
          state.header().storages().stream().allMatch(Storage::hasCrc)
              && state.masters().stream()
                  .anyMatch(
                      master ->
                          master.recipe() instanceof Stored stored
                              && stored.storage().file().equals(state.path())
                              && master.elements() > states.size());
      OptimizerState twin =
          telling && state.step() != null ? byContents.putIfAbsent(contents(state), state) : null;
      if (twin != null) {
        source.add(
            wrongRank(
                state,
                "holds the same data as "
                    + Words.name(twin.path())
                    + ", so one is a copy of the other"));
      }
    }
  }

  static Finding wrongRank(RankState state, String problem) {
    return Fault.about(
            Code.WRONG_RANK,
            state.path(),
            problem,
            "Give each file the name that it was saved under, and restore any file that a copy"
                + " replaced.")
        .finding();
  }

  static List<Long> contents(RankState state) {
    return state.header().storages().stream()
        .flatMap(storage -> Stream.of(storage.length(), storage.crc()))
        .toList();
  }

  /**
   * Blames the files outside the group that {@code trusted} points to, or else outside the largest.
   */
  static <S extends RankState> void requireOneSave(
      List<S> states, Predicate<S> trusted, SourceBuilder source) {
    Map<Map<String, Object>, List<S>> saves =
        states.stream()
            .collect(
                Collectors.groupingBy(RankState::marks, LinkedHashMap::new, Collectors.toList()));
    if (saves.size() < 2) {
      return;
    }
    S model =
        Collections.max(
                saves.values(),
                Comparator.<List<S>, Boolean>comparing(save -> trusted.test(save.get(0)))
                    .thenComparingInt(List::size))
            .get(0);
    List<S> strays = states.stream().filter(state -> !state.marks().equals(model.marks())).toList();
    S stray = strays.get(0);
    String mark =
        model.marks().keySet().stream()
            .filter(key -> !Objects.equals(model.marks().get(key), stray.marks().get(key)))
            .findFirst()
            .orElseThrow();
    source.add(
        mixed(
            strays.stream().map(RankState::path).toList(),
            "the "
                + mark
                + " is "
                + stray.marks().get(mark)
                + " there, and "
                + model.marks().get(mark)
                + " in "
                + Words.name(model.path())));
  }

  static Finding mixed(List<Path> files, String evidence) {
    return Finding.error(
            Code.MIXED_SAVE,
            Words.names(files)
                + (files.size() == 1 ? " is" : " are")
                + " from another save: "
                + evidence
                + ".",
            "Restore the files of one save, or use an earlier checkpoint. If training is saving"
                + " now, wait and run again.")
        .inFiles(files);
  }

  /** Optimizer files have no global step, so only Adam's count ties them to the model files. */
  static void compareKinds(
      ModelState model, List<OptimizerState> optimizers, SourceBuilder source) {
    OptimizerState optimizer = optimizers.get(0);
    List<Path> files = optimizers.stream().map(RankState::path).toList();
    Version version = model.header().version();
    if (!version.equals(optimizer.header().version())
        && version.text() != null
        && optimizer.header().version().text() != null) {
      source.add(
          mixed(
              files,
              "DeepSpeed "
                  + optimizer.header().version().text()
                  + " wrote the optimizer files, and "
                  + version.text()
                  + " the model files"));
    } else if (optimizer.step() == null || model.updates() == null) {
      source.unchecked(
          "that all ranks are from one step (this optimizer state has no step count for each"
              + " group)");
    } else if (!sameStep(model, optimizer)) {
      source.add(
          Finding.warning(
                  Code.STEP_MISMATCH,
                  "The optimizer files, which hold the weights, count "
                      + Words.count(optimizer.step(), "update")
                      + "; the model files count "
                      + model.updates()
                      + ".",
                  "That is normal after resuming without optimizer state. Otherwise the two kinds"
                      + " of file are from different saves: restore one save's.")
              .inFiles(files));
    }
  }

  /** Before 0.13.2 the optimizer took one empty step at start-up. */
  static boolean sameStep(ModelState model, OptimizerState optimizer) {
    if (optimizer.step() == null || model.updates() == null) {
      return false;
    }
    long surplus = optimizer.step() - model.updates();
    return surplus == 0 || (surplus == 1 && model.header().version().isBefore(0, 13, 2));
  }
}
