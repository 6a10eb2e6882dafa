package dev.zdoctor.check;

import dev.zdoctor.architecture.CanonicalNames;
import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Words;
import dev.zdoctor.tensor.Source;
import dev.zdoctor.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Whether the config ties weights that were trained apart, of which transformers 4 would load only
 * one.
 */
public final class TieCheck {

  private TieCheck() {}

  static Optional<Finding> run(Subject subject) {
    Source shards = subject.checkpoint().shards();
    ModelConfig config = subject.config();
    if (shards == null
        || config == null
        || config
            .modelType()
            .filter(
                type ->
                    type.endsWith("t5")
                        || type.equals("switch_transformers")
                        || type.equals("blip-2"))
            .isPresent()) {
      // transformers 5 writes tie_word_embeddings as true for every T5.
      return Optional.empty();
    }
    Map<String, Tensor> canonical = new HashMap<>();
    CanonicalNames.apply(shards.tensors(), config)
        .forEach(tensor -> canonical.put(tensor.name(), tensor));
    Predicate<String> ownParameter =
        name ->
            canonical.get(name) != null
                && !canonical.get(name).isAlias()
                && canonical.get(name).role() == Tensor.Role.TRAINED;
    Map<String, String> ties = CanonicalNames.ties(shards.tensors(), config);
    List<String> apart =
        ties.keySet().stream()
            .filter(
                alias ->
                    alias.endsWith(".weight")
                        && ownParameter.test(alias)
                        && ownParameter.test(ties.get(alias)))
            .toList();
    if (apart.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        Finding.warning(
                Code.BAD_CONFIG,
                Words.name(config.file())
                    + " ties "
                    + Words.examples(apart)
                    + " to "
                    + ties.get(apart.get(0))
                    + ", but they were trained as separate weights. transformers 4 would load"
                    + " only one of them.",
                "Set tie_word_embeddings to false.")
            .inFile(config.file())
            .aboutTensors(apart));
  }
}
