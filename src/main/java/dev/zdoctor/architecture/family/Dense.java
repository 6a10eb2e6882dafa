package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.headShare;
import static dev.zdoctor.architecture.family.Fields.headSize;
import static dev.zdoctor.architecture.family.Fields.heads;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.inner;
import static dev.zdoctor.architecture.family.Fields.keyHeads;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Size;

/** Dense decoders that keep Llama's names and vary its layer. */
final class Dense {
  private static final String OLMO =
      "vocab_size=50304 hidden_size=4096 intermediate_size=11008 num_hidden_layers=32"
          + " num_attention_heads=32";

  private Dense() {}

  static Family cohere() {
    return Blocks.decoder(
        "Cohere",
        "vocab_size=256000 hidden_size=8192 intermediate_size=22528 num_hidden_layers=40"
            + " num_attention_heads=64 tie_word_embeddings=true",
        (layer, config) -> {
          ModuleNode attention = Blocks.attention(layer, config);
          if (config.flag("use_qk_norm")) {
            attention
                .weighted("q_norm", false, heads(config), headSize(config))
                .weighted("k_norm", false, keyHeads(config), headSize(config));
          }
          Blocks.gatedMlp(layer, config);
          layer.rmsNorms(hidden(config), "input_layernorm");
        });
  }

  static Family glm4() {
    return Blocks.decoder(
        "Glm4",
        "vocab_size=151552 hidden_size=4096 intermediate_size=13696 num_hidden_layers=40"
            + " num_attention_heads=32 num_key_value_heads=2 head_dim=128 attention_bias=true",
        (layer, config) -> {
          Blocks.attention(layer, config, config.flag("attention_bias"), false);
          Blocks.fusedMlp(layer, config);
          Blocks.preNorms(layer, config)
              .rmsNorms(hidden(config), "post_self_attn_layernorm", "post_mlp_layernorm");
        });
  }

  /** Its norms have no parameters. */
  static Family olmo() {
    Declaration each =
        (layer, config) -> {
          Blocks.attention(layer, config);
          Blocks.gatedMlp(layer, config);
        };
    return Heads.ofDecoder(
        new Family(
            "Olmo", "model", OLMO, (model, config) -> Blocks.decoderLayers(model, config, each)));
  }

  static Family olmo2() {
    return Blocks.decoder(
        "Olmo2",
        OLMO,
        (layer, config) -> {
          Blocks.attention(layer, config)
              .rmsNorms(heads(config).times(headSize(config)), "q_norm")
              .rmsNorms(keyHeads(config).times(headSize(config)), "k_norm");
          Blocks.gatedMlp(layer, config);
          layer.rmsNorms(hidden(config), "post_attention_layernorm", "post_feedforward_layernorm");
        });
  }

  static Family phi() {
    return withLayerNorm(
            "Phi",
            "vocab_size=51200 hidden_size=2048 intermediate_size=8192 num_hidden_layers=24"
                + " num_attention_heads=32",
            "final_layernorm",
            (layer, config) -> {
              ModuleNode attention =
                  Blocks.projections(layer, config, headSize(config), true)
                      .linear("dense", heads(config).times(headSize(config)), hidden(config));
              if (config.flag("qk_layernorm")) {
                attention.layerNorms(headShare(config), "q_layernorm", "k_layernorm");
              }
              Blocks.mlp(layer.at("mlp"), "fc1", "fc2", hidden(config), inner(config), true);
              layer.layerNorms(hidden(config), "input_layernorm");
            })
        .head("ForCausalLM", Heads::languageWithBias);
  }

  static Family phi3() {
    return Blocks.decoder(
        "Phi3",
        "vocab_size=32064 hidden_size=3072 intermediate_size=8192 num_hidden_layers=32"
            + " num_attention_heads=32",
        (layer, config) -> {
          Size all = heads(config).plus(keyHeads(config).times(2)).times(headSize(config));
          layer
              .at("self_attn")
              .linear("o_proj", heads(config).times(headSize(config)), hidden(config), false)
              .linear("qkv_proj", hidden(config), all, false);
          Blocks.fusedMlp(layer, config);
          Blocks.preNorms(layer, config);
        });
  }

  static Family starcoder2() {
    return withLayerNorm(
        "Starcoder2",
        "vocab_size=49152 hidden_size=3072 intermediate_size=12288 num_hidden_layers=30"
            + " num_attention_heads=24 num_key_value_heads=2 use_bias=true"
            + " tie_word_embeddings=true",
        "norm",
        (layer, config) -> {
          boolean bias = config.flag("use_bias");
          Blocks.attention(layer, config, bias, bias);
          Blocks.mlp(layer.at("mlp"), "c_fc", "c_proj", hidden(config), inner(config), bias);
          layer.layerNorms(hidden(config), "input_layernorm", "post_attention_layernorm");
        });
  }

  private static Family withLayerNorm(
      String stem, String defaults, String finalNorm, Declaration layer) {
    Declaration body =
        (model, config) ->
            Blocks.decoderLayers(model, config, layer).layerNorms(hidden(config), finalNorm);
    return Heads.ofDecoder(new Family(stem, "model", defaults, body));
  }
}
