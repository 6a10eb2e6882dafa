package dev.zdoctor.architecture;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.architecture.blueprint.Slot;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Joined;
import dev.zdoctor.tensor.LowRankUpdate;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns a checkpoint's tensors into the ones that {@code save_pretrained} would write. */
public final class LoaderNames {
  private LoaderNames() {}

  /**
   * Removes wrappers, drops the aliases that a loader ties again, reverses renames and splits fused
   * experts; with {@code keepNames}, only drops the aliases. A model that is not one of
   * transformers' own classes only loses its wrappers.
   *
   * <p>Levels that only transformers 4 has are written, since 5 accepts them, unless the base has
   * none.
   */
  public static List<Tensor> apply(
      List<Tensor> tensors, @Nullable ModelConfig config, boolean keepNames, List<Tensor> base) {
    Unwrapped unwrapped = new Unwrapped(tensors);
    Optional<Match> found = match(unwrapped, config);
    if (config == null || found.isEmpty()) {
      return keepNames ? tensors : unwrapped.tensors();
    }
    Match match = found.get();
    // transformers 4 goes by the language model's own config, and would leave such a head random.
    List<Tensor> kept =
        config.saysUntiedInText()
            ? unwrapped.tensors()
            : Ties.dropAliases(unwrapped.tensors(), match);
    if (keepNames) {
      return kept.stream().map(tensor -> tensor.named(unwrapped.fileName(tensor.name()))).toList();
    }
    // A quantized matrix has scales beside it, which would have to be split with it.
    // Older names load in both releases, and what would take their place loads only in 5.
    if (config.isQuantized() || match.hasOlderNames()) {
      return kept;
    }
    List<Tensor> saved =
        onDisk(
            kept, match, base.isEmpty() ? wantsFormerLevels(match) : hasFormerLevels(base, config));
    return saved.stream().map(Tensor::name).distinct().count() == saved.size()
        ? joined(saved, match)
        : kept;
  }

  /** Whether a family gives the tensors their names. */
  public static boolean knows(List<Tensor> tensors, @Nullable ModelConfig config) {
    return match(new Unwrapped(tensors), config).isPresent();
  }

  /** Whether the names are the saved ones, but for the base prefix. */
  public static boolean lacksOnlyPrefix(List<Tensor> tensors, @Nullable ModelConfig config) {
    return match(new Unwrapped(tensors), config)
        .filter(
            match ->
                match.naming().prefix() == Naming.Prefix.REMOVED
                    && match.filled().stream()
                        .allMatch(
                            filled ->
                                !filled.slot().fused()
                                    && new Naming(true, true, Naming.Prefix.REMOVED)
                                        .spell(match.blueprint(), filled.slot().name())
                                        .equals(
                                            filled
                                                .naming()
                                                .spell(match.blueprint(), filled.slot().name()))))
        .isPresent();
  }

  private static Optional<Match> match(Unwrapped model, @Nullable ModelConfig config) {
    return stock(config).flatMap(known -> known.tryMatch(model.tensors()));
  }

  /** The output names that transformers keeps in fp32 when it loads the model in this dtype. */
  public static Predicate<String> pinnedToFp32(@Nullable ModelConfig config, DType output) {
    Optional<Blueprint> blueprint =
        stock(config).flatMap(known -> known.tryMatch(List.of())).map(Match::blueprint);
    return name -> blueprint.isPresent() && blueprint.get().isPinned(name, output);
  }

  private static Optional<Architecture> stock(@Nullable ModelConfig config) {
    return Optional.ofNullable(config).flatMap(Architecture::of).filter(Architecture::isStock);
  }

  /**
   * A tower's level is what transformers 4 needs. Any other is only accepted, and kept if it is
   * there.
   */
  private static boolean wantsFormerLevels(Match match) {
    return match.naming().former()
        || match.blueprint().formerNames().stream()
            .allMatch(
                level ->
                    level.to().endsWith("vision_model.") || level.to().endsWith("text_model."));
  }

  private static boolean hasFormerLevels(List<Tensor> base, ModelConfig config) {
    return match(new Unwrapped(base), config)
        .filter(
            match ->
                match.filled().stream()
                    .anyMatch(
                        filled ->
                            !filled.naming().former() && isAffected(filled, match.blueprint())))
        .isEmpty();
  }

  private static boolean isAffected(Match.Filled filled, Blueprint blueprint) {
    return blueprint.formerNames().stream()
        .anyMatch(rename -> !rename.apply(filled.slot().name()).equals(filled.slot().name()));
  }

  private static List<Tensor> onDisk(List<Tensor> tensors, Match match, boolean former) {
    Blueprint blueprint = match.blueprint();
    Map<String, Match.Filled> slots = new HashMap<>();
    match.filled().forEach(filled -> slots.put(filled.tensor().name(), filled));
    List<Tensor> saved = new ArrayList<>();
    for (Tensor tensor : tensors) {
      Match.Filled filled = slots.get(tensor.name());
      if (filled == null) {
        saved.add(tensor.named(surplusName(tensor.name(), match, former)));
        continue;
      }
      UnaryOperator<String> spelling =
          name -> filled.naming().onDisk(blueprint, former).spell(blueprint, name);
      if (filled.slot().fused() && !filled.slot().isJoinedOnSaving()) {
        List<Tensor> slices = Experts.split(filled, spelling);
        saved.addAll(slices.isEmpty() ? List.of(tensor) : slices);
      } else {
        saved.add(tensor.named(spelling.apply(filled.slot().name())));
      }
    }
    return saved;
  }

  /** A merged part is computed and cannot be joined. It stays apart, which transformers 5 loads. */
  private static List<Tensor> joined(List<Tensor> tensors, Match match) {
    Map<String, Tensor> byName = new LinkedHashMap<>();
    tensors.forEach(tensor -> byName.put(tensor.name(), tensor));
    for (Slot slot : match.blueprint().slots()) {
      List<Slot> pieces = slot.isJoinedOnSaving() ? slot.split() : List.of();
      List<Tensor> parts =
          pieces.stream()
              .flatMap(
                  piece ->
                      Stream.ofNullable(byName.get(piece.name()))
                          .filter(
                              part ->
                                  piece.fits(part.shape())
                                      && !part.isPlaceholder()
                                      && !(part.original().recipe() instanceof LowRankUpdate)))
              .toList();
      if (parts.size() == pieces.size()
          && parts.stream().map(Tensor::dtype).distinct().count() == 1) {
        parts.forEach(part -> byName.remove(part.name()));
        byName.put(slot.name(), Joined.of(slot.name(), 0, parts));
      }
    }
    return List.copyOf(byName.values());
  }

  /** A tensor that the config lacks moves with its neighbours, so a corrected config finds it. */
  private static String surplusName(String name, Match match, boolean former) {
    Naming naming = match.naming();
    boolean inMemory =
        !match.filled().isEmpty() && !naming.saved() && naming.prefix() == Naming.Prefix.KEPT;
    return inMemory
        ? new Naming(true, former && !naming.former(), naming.prefix())
            .spell(match.blueprint(), name)
        : name;
  }
}
