package dev.zdoctor.check.shape;

import dev.zdoctor.architecture.Architecture;
import dev.zdoctor.architecture.CanonicalNames;
import dev.zdoctor.architecture.Match;
import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.architecture.Unwrapped;
import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.model.Recipe;
import dev.zdoctor.model.Tensor;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One of two models under comparison, with its tensors under canonical names. */
final class Side {
  private static final List<String> LEFTOVERS = List.of("inv_freq", "position_ids", "masked_bias");
  private static final List<String> HEADS = List.of("lm_head.weight", "embed_out.weight");

  final Map<String, Tensor> tensors = new LinkedHashMap<>();
  private final Map<String, String> fileNames = new HashMap<>();
  private final Map<String, String> storedNames = new HashMap<>();
  private final @Nullable Blueprint blueprint;

  Side(List<Tensor> stored, @Nullable ModelConfig config) {
    CanonicalNames.of(stored, config)
        .forEach((fileName, parts) -> parts.forEach(part -> put(part, fileName)));
    stored.forEach(
        tensor ->
            storedNames.put(
                tensor.name(),
                tensor.recipe() instanceof Recipe.Alias alias
                    ? alias.original().name()
                    : tensor.name()));
    blueprint =
        Optional.ofNullable(config)
            .flatMap(Architecture::of)
            .flatMap(known -> known.tryMatch(new Unwrapped(stored).tensors()))
            .map(Match::blueprint)
            .orElse(null);
  }

  String fileName(Tensor tensor) {
    return fileNames.getOrDefault(tensor.name(), tensor.name());
  }

  /** Removes a first segment, if that is all that keeps this side's names from the other's. */
  void dropBasePrefix(Side other) {
    for (Tensor tensor : List.copyOf(tensors.values())) {
      String rest = tensor.name().substring(tensor.name().indexOf('.') + 1);
      if (other.tensors.containsKey(rest) && !tensors.containsKey(rest)) {
        tensors.remove(tensor.name());
        put(tensor.named(rest), fileName(tensor));
      }
    }
  }

  /** Whether the other side is complete without this tensor: a leftover, or one name of a tie. */
  boolean isDispensable(Tensor tensor, Side other, @Nullable ModelConfig config) {
    String name = tensor.name();
    if (LEFTOVERS.stream().anyMatch(name::endsWith)
        || (blueprint != null && blueprint.isLeftover(name))) {
      return true;
    }
    boolean untied = config != null && isUntied(config);
    for (Tensor twin : other.tensors.values()) {
      Tensor own = tensors.get(twin.name());
      if ((blueprint != null && blueprint.sourceOf(twin.name()).equals(blueprint.sourceOf(name)))
          || (own != null && storedName(own).equals(storedName(tensor)))) {
        return true;
      }
    }
    return blueprint == null && !untied && HEADS.stream().anyMatch(name::endsWith);
  }

  private String storedName(Tensor tensor) {
    return storedNames.getOrDefault(fileName(tensor), tensor.name());
  }

  private static boolean isUntied(ModelConfig config) {
    return config.settings().items("tie_word_embeddings").contains(false);
  }

  private void put(Tensor tensor, String fileName) {
    tensors.put(tensor.name(), tensor);
    fileNames.put(tensor.name(), fileName);
  }
}
