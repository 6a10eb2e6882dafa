package dev.zdoctor.check.shape;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * The language model of an architecture that no family describes, as far as the conventions of
 * transformers reveal it.
 *
 * @param settings its section of the config
 */
record TextModel(Tensor embedding, Settings settings) {
  private static final List<String> EMBEDDINGS =
      List.of("embed_tokens", "wte", "word_embeddings", "tok_embeddings", "embed_in");

  /** Empty unless exactly one tensor is named like a token embedding. */
  static Optional<TextModel> find(List<Tensor> tensors, ModelConfig config) {
    List<Tensor> embeddings = new ArrayList<>();
    for (Tensor tensor : tensors) {
      if (EMBEDDINGS.stream()
          .anyMatch(name -> ("." + tensor.name()).endsWith("." + name + ".weight"))) {
        embeddings.add(tensor);
      }
    }
    Settings root = config.settings();
    try {
      Settings text = root.has("text_config") ? root.section("text_config") : root;
      return embeddings.size() == 1
          ? Optional.of(new TextModel(embeddings.get(0), text))
          : Optional.empty();
    } catch (Fault notASection) {
      return Optional.empty();
    }
  }

  /** The first of these fields that holds a count. */
  Optional<Size> count(String... keys) {
    try {
      return Arrays.stream(keys).filter(settings::isNumber).findFirst().map(settings::size);
    } catch (Fault notACount) {
      return Optional.empty();
    }
  }

  OptionalLong rows() {
    return embedding.shape().rank() == 2 && !embedding.isPlaceholder()
        ? OptionalLong.of(embedding.shape().get(0))
        : OptionalLong.empty();
  }

  /** The module that holds the embedding, with a trailing dot. */
  String parent() {
    String module = embedding.name().substring(0, embedding.name().lastIndexOf('.'));
    return module.substring(0, module.lastIndexOf('.') + 1);
  }
}
