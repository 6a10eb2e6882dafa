package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.TWO;
import static dev.zdoctor.architecture.family.Fields.headShare;
import static dev.zdoctor.architecture.family.Fields.heads;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.inner;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** GPT-NeoX, BLOOM and Falcon, which share Megatron's names inside a layer. */
final class NeoX {
  private NeoX() {}

  static Family neoX() {
    Family family =
        new Family(
            "GPTNeoX",
            "gpt_neox",
            "vocab_size=50432 hidden_size=6144 num_hidden_layers=44 intermediate_size=24576"
                + " attention_bias=true",
            (model, config) -> {
              model
                  .tokens("embed_in", vocabulary(config), hidden(config))
                  .leftovers("attention.bias", "attention.masked_bias");
              for (ModuleNode layer : model.stack("layers", layers(config))) {
                attention(
                    layer.at("attention"),
                    config,
                    hidden(config).times(3),
                    config.flag("attention_bias"));
                mlp(layer, config, inner(config), true)
                    .layerNorms(hidden(config), "input_layernorm", "post_attention_layernorm");
              }
              model.layerNorms(hidden(config), "final_layer_norm");
            });
    return Heads.ofOlderDecoder(family)
        .head(
            "ForCausalLM",
            (root, config) -> Heads.language(root.savedAs("lm_head.", "embed_out."), config));
  }

  static Family bloom() {
    return Heads.ofOlderDecoder(
        new Family(
            "Bloom",
            "transformer",
            "vocab_size=250880 hidden_size|n_embed=64 num_hidden_layers|n_layer=2"
                + " tie_word_embeddings=true",
            (model, config) -> {
              model
                  .tokens("word_embeddings", vocabulary(config), hidden(config))
                  .layerNorms(hidden(config), "word_embeddings_layernorm", "ln_f");
              for (ModuleNode layer : model.stack("h", layers(config))) {
                attention(layer.at("self_attention"), config, hidden(config).times(3), true);
                mlp(layer, config, hidden(config).times(4), true)
                    .layerNorms(hidden(config), "input_layernorm", "post_attention_layernorm");
              }
            }));
  }

  static Family falcon() {
    return Heads.ofOlderDecoder(
        new Family(
            "Falcon",
            "transformer",
            "vocab_size=65024 hidden_size|n_embed=4544 num_hidden_layers=32 num_attention_heads=71"
                + " multi_query=true parallel_attn=true tie_word_embeddings=true",
            (model, config) -> {
              model
                  .tokens("word_embeddings", vocabulary(config), hidden(config))
                  .layerNorms(hidden(config), "ln_f");
              for (ModuleNode layer : model.stack("h", layers(config))) {
                attention(
                    layer.at("self_attention"),
                    config,
                    falconProjections(config),
                    config.flag("bias"));
                mlp(
                    layer,
                    config,
                    config.size("ffn_hidden_size", hidden(config).times(4)),
                    config.flag("bias"));
                falconNorms(layer, config);
              }
            }));
  }

  private static Size falconProjections(Settings config) {
    if (config.flag("new_decoder_architecture")) {
      return config
          .size("num_kv_heads", heads(config))
          .times(2)
          .plus(heads(config))
          .times(headShare(config));
    }
    return config.flag("multi_query")
        ? hidden(config).plus(headShare(config).times(2))
        : hidden(config).times(3);
  }

  private static void falconNorms(ModuleNode layer, Settings config) {
    if (!config.flag("parallel_attn")) {
      layer.layerNorms(hidden(config), "input_layernorm", "post_attention_layernorm");
    } else if (config
            .size("num_ln_in_parallel_attn", config.flag("new_decoder_architecture") ? TWO : ONE)
            .value()
        == 2) {
      layer.layerNorms(hidden(config), "ln_attn", "ln_mlp");
    } else {
      layer.layerNorms(hidden(config), "input_layernorm");
    }
  }

  private static void attention(
      ModuleNode attention, Settings config, Size projections, boolean bias) {
    attention
        .linear("query_key_value", hidden(config), projections, bias)
        .linear("dense", hidden(config), hidden(config), bias);
  }

  private static ModuleNode mlp(ModuleNode layer, Settings config, Size inner, boolean bias) {
    return Blocks.mlp(layer, "mlp.dense_h_to_4h", "mlp.dense_4h_to_h", hidden(config), inner, bias);
  }
}
