package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.headShare;
import static dev.zdoctor.architecture.family.Fields.heads;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.labels;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.positions;
import static dev.zdoctor.architecture.family.Fields.tied;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;
import java.util.Locale;
import java.util.Optional;

/** DeBERTa v2 and v3, which share a {@code model_type}. */
final class Deberta {
  private Deberta() {}

  static Family family() {
    return new Family(
            "DebertaV2",
            "deberta",
            "vocab_size=128100 hidden_size=1536 num_hidden_layers=24 num_attention_heads=24"
                + " intermediate_size=6144 max_position_embeddings=512 type_vocab_size=0"
                + " position_biased_input=true legacy=true tie_word_embeddings=true",
            Deberta::body)
        .head("ForMaskedLM", Deberta::masked)
        .head("ForSequenceClassification", (root, config) -> pooled(root, config, labels(config)))
        .head("ForTokenClassification", Heads::classifier)
        .head("ForQuestionAnswering", Heads::answerLabels)
        .head("ForMultipleChoice", (root, config) -> pooled(root, config, ONE));
  }

  private static void body(ModuleNode model, Settings config) {
    Size hidden = hidden(config);
    embeddings(model.at("embeddings"), config);
    model.leftovers("position_embeddings", "mask_predictions", "lm_predictions", "cls", "pooler");
    ModuleNode encoder = model.at("encoder");
    for (ModuleNode layer : encoder.stack("layer", layers(config))) {
      projections(layer.at("attention.self"), config);
      Bert.output(layer.at("attention.output"), config, hidden);
      Bert.feedForward(layer, config, "");
    }
    if (config.flag("relative_attention")) {
      Size reach =
          positive(config, "position_buckets")
              .or(() -> positive(config, "max_relative_positions"))
              .orElse(positions(config));
      encoder.embedding("rel_embeddings", reach.times(2), hidden);
    }
    if (mentions(config, "norm_rel_ebd", "layer_norm")) {
      encoder.layerNorms(hidden, "LayerNorm");
    }
    positive(config, "conv_kernel_size")
        .ifPresent(
            kernel ->
                encoder
                    .at("conv")
                    .weighted(
                        "conv", true, hidden, hidden.over(config.size("conv_groups", ONE)), kernel)
                    .layerNorms(hidden, "LayerNorm"));
  }

  private static void embeddings(ModuleNode embeddings, Settings config) {
    Size width = embeddingWidth(config);
    embeddings
        .tokens("word_embeddings", vocabulary(config), width)
        .layerNorms(hidden(config), "LayerNorm");
    if (config.flag("position_biased_input")) {
      embeddings.embedding("position_embeddings", positions(config), width);
    }
    positive(config, "type_vocab_size")
        .ifPresent(types -> embeddings.embedding("token_type_embeddings", types, width));
    if (width.value() != hidden(config).value()) {
      embeddings.linear("embed_proj", width, hidden(config), false);
    }
  }

  private static void projections(ModuleNode attention, Settings config) {
    Size hidden = hidden(config);
    Size all = heads(config).times(config.size("attention_head_size", headShare(config)));
    attention
        .linear("query_proj", hidden, all)
        .linear("key_proj", hidden, all)
        .linear("value_proj", hidden, all);
    if (config.flag("relative_attention") && !config.flag("share_att_key")) {
      if (mentions(config, "pos_att_type", "c2p")) {
        attention.linear("pos_key_proj", hidden, all);
      }
      if (mentions(config, "pos_att_type", "p2c")) {
        attention.linear("pos_query_proj", hidden, all);
      }
    }
  }

  private static void masked(ModuleNode root, Settings config) {
    if (config.flag("legacy")) {
      Bert.predictions(root, config, embeddingWidth(config));
    } else {
      Bert.output(
          root.at("lm_predictions.lm_head").parameter("bias", vocabulary(config)),
          config,
          hidden(config));
      if (tied(config) && config.legacy()) {
        // 4.51 ties the head's hidden layer by mistake, and saves it so.
        root.likeTokens("lm_predictions.lm_head.dense", true)
            .parameter("lm_predictions.lm_head.dense.bias", vocabulary(config));
      } else if (tied(config)) {
        root.likeTokens("lm_predictions.lm_head", true);
      }
    }
  }

  private static void pooled(ModuleNode root, Settings config, Size outputs) {
    Size width = config.size("pooler_hidden_size", hidden(config));
    root.linear("pooler.dense", width, width).linear("classifier", hidden(config), outputs);
  }

  private static Size embeddingWidth(Settings config) {
    return config.size("embedding_size", hidden(config));
  }

  /** Its configs switch a size off with 0 or -1. */
  private static Optional<Size> positive(Settings config, String key) {
    return config.has(key) && config.integer(key) > 0
        ? Optional.of(config.size(key))
        : Optional.empty();
  }

  /** Its lists may also be written as {@code "p2c|c2p"}. */
  private static boolean mentions(Settings config, String key, String word) {
    return config.items(key).stream()
        .anyMatch(item -> String.valueOf(item).toLowerCase(Locale.ROOT).contains(word));
  }
}
