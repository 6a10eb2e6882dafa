package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.inner;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.tied;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** ModernBERT. */
final class ModernBert {
  private ModernBert() {}

  static Family family() {
    Declaration classifier = (root, config) -> Heads.classifier(transform(root, config), config);
    return new Family(
            "ModernBert",
            "model",
            "vocab_size=50368 hidden_size=768 intermediate_size=1152 num_hidden_layers=22"
                + " num_attention_heads=12 decoder_bias=true tie_word_embeddings=true",
            ModernBert::body)
        .head("ForMaskedLM", ModernBert::masked)
        .head("ForSequenceClassification", classifier)
        .head("ForTokenClassification", classifier)
        .head("ForQuestionAnswering", classifier)
        .head("ForMultipleChoice", (root, config) -> Heads.choice(transform(root, config), config));
  }

  private static void body(ModuleNode model, Settings config) {
    Size hidden = hidden(config);
    boolean normBias = config.flag("norm_bias");
    boolean attentionBias = config.flag("attention_bias");
    boolean mlpBias = config.flag("mlp_bias");
    model
        .tokens("embeddings.tok_embeddings", vocabulary(config), hidden)
        .norms(hidden, normBias, "embeddings.norm", "final_norm");
    for (ModuleNode layer : model.stack("layers", layers(config))) {
      if (layer.index() > 0) {
        layer.norms(hidden, normBias, "attn_norm");
      }
      layer
          .linear("attn.Wqkv", hidden, hidden.times(3), attentionBias)
          .linear("attn.Wo", hidden, hidden, attentionBias)
          .norms(hidden, normBias, "mlp_norm")
          .linear("mlp.Wi", hidden, inner(config).times(2), mlpBias)
          .linear("mlp.Wo", inner(config), hidden, mlpBias);
    }
  }

  private static void masked(ModuleNode root, Settings config) {
    transform(root, config).likeTokens("decoder", tied(config));
    if (config.flag("decoder_bias")) {
      root.parameter("decoder.bias", vocabulary(config));
    }
  }

  private static ModuleNode transform(ModuleNode root, Settings config) {
    return root.linear("head.dense", hidden(config), hidden(config), config.flag("classifier_bias"))
        .norms(hidden(config), config.flag("norm_bias"), "head.norm");
  }
}
