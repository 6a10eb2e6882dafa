package dev.zdoctor.architecture;

import dev.zdoctor.architecture.blueprint.Slot;
import dev.zdoctor.tensor.Tensor;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gives a model's tensors the same names whichever release wrote them, in memory or on disk: those
 * of transformers 5 in memory, with experts split. They are for comparing, not for writing.
 */
public final class CanonicalNames {
  private CanonicalNames() {}

  /**
   * Maps each name in the files to its tensor under the canonical name, or to the slices of fused
   * experts. Where no family applies, only wrappers are removed.
   */
  public static Map<String, List<Tensor>> of(List<Tensor> tensors, @Nullable ModelConfig config) {
    Unwrapped unwrapped = new Unwrapped(tensors);
    Map<String, List<Tensor>> canonical = new LinkedHashMap<>();
    for (Tensor tensor : unwrapped.tensors()) {
      canonical.put(unwrapped.fileName(tensor.name()), List.of(tensor));
    }
    Optional<Match> match =
        Optional.ofNullable(config)
            .flatMap(Architecture::of)
            .flatMap(known -> known.tryMatch(unwrapped.tensors()));
    Map<String, List<Tensor>> renamed = new LinkedHashMap<>(canonical);
    for (Match.Filled filled : match.map(Match::filled).orElse(List.of())) {
      List<Tensor> slices = filled.pieces();
      renamed.put(
          unwrapped.fileName(filled.tensor().name()),
          slices.isEmpty() ? List.of(filled.tensor().named(filled.slot().name())) : slices);
    }
    for (Tensor tensor : match.map(Match::surplus).orElse(List.of())) {
      match
          .flatMap(found -> found.blueprint().inOpenPart(tensor.name()))
          .ifPresent(
              name -> renamed.put(unwrapped.fileName(tensor.name()), List.of(tensor.named(name))));
    }
    List<String> names = renamed.values().stream().flatMap(List::stream).map(Tensor::name).toList();
    return new HashSet<>(names).size() == names.size() ? renamed : canonical;
  }

  /**
   * Each name that a loader ties under this config, with the name that it is tied to. Empty for an
   * unknown class.
   */
  public static Map<String, String> ties(List<Tensor> tensors, @Nullable ModelConfig config) {
    Map<String, String> ties = new LinkedHashMap<>();
    Optional.ofNullable(config)
        .flatMap(Architecture::of)
        .filter(Architecture::isStock)
        .flatMap(known -> known.tryMatch(new Unwrapped(tensors).tensors()))
        .map(Match::blueprint)
        .ifPresent(
            blueprint ->
                blueprint.slots().stream()
                    .filter(blueprint::isAlias)
                    .forEach(slot -> ties.put(slot.name(), blueprint.sourceOf(slot.name()))));
    return ties;
  }

  /** The tensors of {@link #of}, in order. */
  public static List<Tensor> apply(List<Tensor> tensors, @Nullable ModelConfig config) {
    return of(tensors, config).values().stream().flatMap(List::stream).toList();
  }

  /**
   * The tensors, with the experts that are stored apart as the one tensor that transformers 5 has
   * in memory.
   */
  public static List<Tensor> withFusedExperts(List<Tensor> tensors, @Nullable ModelConfig config) {
    Optional<Match> match =
        Optional.ofNullable(config)
            .flatMap(Architecture::of)
            .flatMap(known -> known.tryMatch(tensors));
    Map<String, Tensor> bySlot = new HashMap<>();
    Map<String, Tensor> result = new LinkedHashMap<>();
    tensors.forEach(tensor -> result.put(tensor.name(), tensor));
    match.ifPresent(
        found ->
            found.filled().stream()
                .filter(Match.Filled::fits)
                .forEach(filled -> bySlot.put(filled.slot().name(), filled.tensor())));
    for (Slot slot : match.map(found -> found.blueprint().slots()).orElse(List.of())) {
      List<Tensor> pieces =
          slot.split().stream()
              .flatMap(piece -> Stream.ofNullable(bySlot.get(piece.name())))
              .toList();
      if (slot.pieces().ofExperts()
          && pieces.size() == slot.split().size()
          && pieces.stream().map(Tensor::dtype).distinct().count() == 1) {
        pieces.forEach(piece -> result.remove(piece.name()));
        result.put(slot.name(), slot.pieces().join(slot, pieces));
      }
    }
    return List.copyOf(result.values());
  }
}
