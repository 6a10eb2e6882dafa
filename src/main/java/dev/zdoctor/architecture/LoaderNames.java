package dev.zdoctor.architecture;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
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
    Optional<Match> found = stock(config).flatMap(known -> known.tryMatch(unwrapped.tensors()));
    if (config == null || found.isEmpty()) {
      return keepNames ? tensors : unwrapped.tensors();
    }
    Match match = found.get();
    List<Tensor> kept = Ties.dropAliases(unwrapped.tensors(), match);
    if (keepNames) {
      return kept.stream().map(tensor -> tensor.named(unwrapped.fileName(tensor.name()))).toList();
    }
    // A quantized matrix has scales beside it, which would have to be split with it.
    if (config.isQuantized()) {
      return kept;
    }
    List<Tensor> saved = onDisk(kept, match, hasFormerLevels(base, config));
    return saved.stream().map(Tensor::name).distinct().count() == saved.size() ? saved : kept;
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

  private static boolean hasFormerLevels(List<Tensor> base, ModelConfig config) {
    return base.isEmpty()
        || stock(config)
            .flatMap(known -> known.tryMatch(new Unwrapped(base).tensors()))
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
      if (filled.slot().fused()) {
        List<Tensor> slices = Experts.split(filled, spelling);
        saved.addAll(slices.isEmpty() ? List.of(tensor) : slices);
      } else {
        saved.add(tensor.named(spelling.apply(filled.slot().name())));
      }
    }
    return saved;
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
