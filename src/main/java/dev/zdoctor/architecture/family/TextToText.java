package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.headSize;
import static dev.zdoctor.architecture.family.Fields.heads;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** T5, whose classes hold its two stacks directly. */
final class TextToText {
  private TextToText() {}

  static Family t5() {
    return new Family(
            "T5",
            "transformer",
            "vocab_size=32128 hidden_size|d_model=512 head_dim|d_kv=64 d_ff=2048"
                + " num_hidden_layers|num_layers=6 num_attention_heads|num_heads=8"
                + " relative_attention_num_buckets=32 tie_word_embeddings=true",
            TextToText::both)
        // transformers 5 ties an absent lm_head whatever the config says, which ruins an untied
        // model.
        .model(
            "ForConditionalGeneration",
            (root, config) -> Heads.language(both(root, config), config))
        .model("EncoderModel", TextToText::encoder)
        .head(
            "ForSequenceClassification",
            (root, config) -> Heads.twoLayerClassifier(root.at("classification_head"), config))
        .model(
            "ForTokenClassification",
            (root, config) -> {
              encoder(root.at("transformer"), config);
              Heads.classifier(root, config);
            })
        .model(
            "ForQuestionAnswering",
            (root, config) -> Heads.answerLabels(both(root, config), config));
  }

  private static void encoder(ModuleNode model, Settings config) {
    encoderStack(model.leftovers("decoder", "lm_head"), config);
  }

  private static ModuleNode both(ModuleNode model, Settings config) {
    encoderStack(model.leftovers("EncDecAttention.relative_attention_bias"), config);
    stack(model.at("decoder"), config, config.size("num_decoder_layers", layers(config)), true);
    return model;
  }

  private static void encoderStack(ModuleNode model, Settings config) {
    model.tokens("shared", vocabulary(config), hidden(config)).pinInFp16("wo");
    stack(model.at("encoder"), config, layers(config), false);
  }

  private static void stack(
      ModuleNode stack, Settings config, Size blocks, boolean crossAttention) {
    stack.likeTokens("embed_tokens", true).rmsNorms(hidden(config), "final_layer_norm");
    for (ModuleNode block : stack.stack("block", blocks)) {
      ModuleNode own = attention(block.at("layer.0"), "SelfAttention", config);
      if (block.index() == 0) {
        own.embedding(
            "relative_attention_bias",
            config.size("relative_attention_num_buckets"),
            heads(config));
      }
      if (crossAttention) {
        attention(block.at("layer.1"), "EncDecAttention", config);
      }
      feedForward(block.at(crossAttention ? "layer.2" : "layer.1"), config);
    }
  }

  private static ModuleNode attention(ModuleNode layer, String name, Settings config) {
    Size hidden = hidden(config);
    Size all = heads(config).times(headSize(config));
    return layer
        .rmsNorms(hidden, "layer_norm")
        .at(name)
        .linear("q", hidden, all, false)
        .linear("k", hidden, all, false)
        .linear("v", hidden, all, false)
        .linear("o", all, hidden, false);
  }

  private static void feedForward(ModuleNode layer, Settings config) {
    Size hidden = hidden(config);
    Size inner = config.size("d_ff");
    boolean gated =
        config.has("is_gated_act")
            ? config.flag("is_gated_act")
            : config.text("feed_forward_proj").startsWith("gated-");
    ModuleNode mlp = layer.rmsNorms(hidden, "layer_norm").at("DenseReluDense");
    Blocks.mlp(mlp, gated ? "wi_0" : "wi", "wo", hidden, inner, false);
    if (gated) {
      mlp.linear("wi_1", hidden, inner, false);
    }
  }
}
