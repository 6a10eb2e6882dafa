package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.inner;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;

/** Llama, and the decoders that differ from it only in their switches. */
final class Llama {
  private static final String SIZES =
      "vocab_size=32000 hidden_size=4096 num_hidden_layers=32 num_attention_heads=32";

  private Llama() {}

  static Family llama() {
    return Heads.answeringUnderTransformer(
        Blocks.decoder("Llama", SIZES + " intermediate_size=11008", Llama::layer));
  }

  static Family granite() {
    return Blocks.decoder("Granite", SIZES + " intermediate_size=11008", Llama::layer);
  }

  static Family mistral() {
    return Blocks.decoder(
        "Mistral",
        SIZES + " intermediate_size=14336 num_key_value_heads=8",
        (layer, config) -> {
          Blocks.attention(layer, config, false, false);
          Blocks.gatedMlp(layer, config);
          Blocks.preNorms(layer, config);
        });
  }

  private static void layer(ModuleNode layer, Settings config) {
    Blocks.attention(layer, config);
    Blocks.gatedMlp(layer.at("mlp"), hidden(config), inner(config), config.flag("mlp_bias"));
    Blocks.preNorms(layer, config);
  }
}
