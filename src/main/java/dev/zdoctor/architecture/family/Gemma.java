package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.hidden;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;

/** The Gemma language models. */
final class Gemma {
  private static final String SHARED = "head_dim=256 tie_word_embeddings=true ";
  private static final String SINCE_GEMMA2 =
      SHARED
          + "hidden_size=2304 intermediate_size=9216 num_hidden_layers=26 num_attention_heads=8"
          + " num_key_value_heads=4";

  private Gemma() {}

  static Family gemma() {
    return Blocks.decoder(
        "Gemma",
        SHARED
            + "vocab_size=256000 hidden_size=3072 intermediate_size=24576 num_hidden_layers=28"
            + " num_attention_heads=16 num_key_value_heads=16",
        (layer, config) -> {
          Blocks.attention(layer, config);
          Blocks.gatedMlp(layer, config);
          Blocks.preNorms(layer, config);
        });
  }

  static Family gemma2() {
    return Blocks.decoder(
        "Gemma2",
        SINCE_GEMMA2 + " vocab_size=256000",
        (layer, config) -> {
          Blocks.attention(layer, config);
          sandwichedMlp(layer, config);
        });
  }

  static Family gemma3Text() {
    Declaration body =
        Blocks.decoderBody(
            (layer, config) -> {
              Blocks.normedAttention(layer, config);
              sandwichedMlp(layer, config);
            });
    return Heads.ofDecoder(new Family("Gemma3", "model", SINCE_GEMMA2 + " vocab_size=262208", body))
        .model("TextModel", body)
        .head("TextForSequenceClassification", Heads::sequenceScore);
  }

  private static void sandwichedMlp(ModuleNode layer, Settings config) {
    Blocks.gatedMlp(layer, config);
    Blocks.preNorms(layer, config)
        .rmsNorms(hidden(config), "pre_feedforward_layernorm", "post_feedforward_layernorm");
  }
}
