package dev.zdoctor.architecture;

import dev.zdoctor.tensor.Tensor;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Decides which names of a shared parameter need not be stored. */
final class Ties {
  private Ties() {}

  /**
   * Drops a name only if the checkpoint shows it to be the same parameter as the name that the
   * family ties it to. That name then holds the data, whichever the checkpoint stored it under.
   */
  static List<Tensor> dropAliases(List<Tensor> tensors, Match match) {
    Map<String, Tensor> bySlot = new HashMap<>();
    match.filled().forEach(filled -> bySlot.put(filled.slot().name(), filled.tensor()));
    Map<String, Tensor> kept = new LinkedHashMap<>();
    tensors.forEach(tensor -> kept.put(tensor.name(), tensor));
    for (Match.Filled filled : match.filled()) {
      Tensor source = bySlot.get(match.blueprint().sourceOf(filled.slot().name()));
      if (match.blueprint().isAlias(filled.slot())
          && source != null
          && areOne(source.original(), filled.tensor().original())) {
        kept.remove(filled.tensor().name());
        kept.put(source.name(), source.original().named(source.name()));
      }
    }
    return List.copyOf(kept.values());
  }

  /** Equal recipes read the same bytes, unless they read none. */
  private static boolean areOne(Tensor first, Tensor second) {
    return !first.isPlaceholder()
        && first.dtype() == second.dtype()
        && first.shape().equals(second.shape())
        && first.recipe().equals(second.recipe());
  }
}
