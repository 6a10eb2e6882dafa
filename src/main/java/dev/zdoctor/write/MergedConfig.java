package dev.zdoctor.write;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.architecture.Refit;
import dev.zdoctor.lora.AdapterConfig;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A merged model, with a config that describes it. */
record MergedConfig(List<Tensor> tensors, @Nullable ModelConfig config, List<String> notes) {
  static MergedConfig of(
      List<Tensor> merged,
      boolean untied,
      @Nullable ModelConfig given,
      AdapterConfig adapter,
      List<Tensor> base) {
    List<String> notes = new ArrayList<>();
    if (untied) {
      notes.add(
          "The adapter changed one side of a tied weight, so both sides are stored and"
              + " tie_word_embeddings is false.");
    }
    if (given == null) {
      return new MergedConfig(merged, null, notes);
    }
    ModelConfig before = untied ? given.untied() : given;
    ModelConfig resized = Refit.toVocabulary(before, merged, base);
    if (!resized.equals(before)) {
      notes.add("The embedding was resized for training, so vocab_size follows its rows.");
    }
    ModelConfig config =
        adapter
            .headClass()
            .flatMap(ending -> Refit.toClass(resized, ending, merged))
            .orElse(resized);
    if (config.equals(resized)) {
      return new MergedConfig(merged, config, notes);
    }
    notes.add(
        "The adapter has a head of its own, so config.json describes a "
            + config.classes().get(0)
            + " with its labels. If you batch its inputs, it needs a pad_token_id.");
    Set<String> spare = Refit.displaced(merged, resized, config);
    return new MergedConfig(
        merged.stream()
            .filter(
                tensor -> !spare.contains(tensor.name()) || tensor.role() == Tensor.Role.TRAINED)
            .toList(),
        config,
        notes);
  }
}
