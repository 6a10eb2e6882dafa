package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.headSize;
import static dev.zdoctor.architecture.family.Fields.heads;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.inner;
import static dev.zdoctor.architecture.family.Fields.keyHeads;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** Attention, feed-forward and expert blocks that several families share. */
final class Blocks {
  private Blocks() {}

  /** A decoder laid out as Llama is, with the four usual heads. */
  static Family decoder(String stem, String defaults, Declaration layer) {
    return Heads.ofDecoder(new Family(stem, "model", defaults, decoderBody(layer)));
  }

  static Declaration decoderBody(Declaration layer) {
    return (model, config) -> decoderLayers(model, config, layer).rmsNorms(hidden(config), "norm");
  }

  /** The embedding and the layers, for a decoder with a final norm of its own. */
  static ModuleNode decoderLayers(ModuleNode model, Settings config, Declaration layer) {
    model.tokens("embed_tokens", vocabulary(config), hidden(config));
    for (ModuleNode each : model.stack("layers", layers(config))) {
      layer.declare(each, config);
    }
    return model;
  }

  static ModuleNode preNorms(ModuleNode layer, Settings config) {
    return layer.rmsNorms(hidden(config), "input_layernorm", "post_attention_layernorm");
  }

  /** Grouped-query attention whose biases follow {@code attention_bias}. Returns its module. */
  static ModuleNode attention(ModuleNode layer, Settings config) {
    boolean bias = config.flag("attention_bias");
    return attention(layer, config, bias, bias);
  }

  static ModuleNode attention(ModuleNode layer, Settings config, boolean inBias, boolean outBias) {
    return projections(layer, config, headSize(config), inBias)
        .linear("o_proj", heads(config).times(headSize(config)), hidden(config), outBias);
  }

  /** The query, key and value projections. Returns their module. */
  static ModuleNode projections(ModuleNode layer, Settings config, Size headSize, boolean bias) {
    Size keys = keyHeads(config).times(headSize);
    return layer
        .at("self_attn")
        .linear("q_proj", hidden(config), heads(config).times(headSize), bias)
        .linear("k_proj", hidden(config), keys, bias)
        .linear("v_proj", hidden(config), keys, bias);
  }

  /** As {@link #attention(Node, Settings)}, with a norm on each head's queries and keys. */
  static ModuleNode normedAttention(ModuleNode layer, Settings config) {
    return attention(layer, config).rmsNorms(headSize(config), "q_norm", "k_norm");
  }

  /** Four square projections, as the original Transformer has. */
  static void squareAttention(ModuleNode attention, Size width, boolean bias, boolean keyBias) {
    attention
        .linear("k_proj", width, width, keyBias)
        .linear("v_proj", width, width, bias)
        .linear("q_proj", width, width, bias)
        .linear("out_proj", width, width, bias);
  }

  static void gatedMlp(ModuleNode layer, Settings config) {
    gatedMlp(layer.at("mlp"), hidden(config), inner(config), false);
  }

  static void gatedMlp(ModuleNode mlp, Size hidden, Size inner, boolean bias) {
    mlp.linear("gate_proj", hidden, inner, bias)
        .linear("up_proj", hidden, inner, bias)
        .linear("down_proj", inner, hidden, bias);
  }

  /** A gated MLP whose two input projections are one matrix. */
  static void fusedMlp(ModuleNode layer, Settings config) {
    layer
        .at("mlp")
        .linear("gate_up_proj", hidden(config), inner(config).times(2), false)
        .linear("down_proj", inner(config), hidden(config), false);
  }

  static ModuleNode mlp(
      ModuleNode mlp, String up, String down, Size hidden, Size inner, boolean bias) {
    return mlp.linear(up, hidden, inner, bias).linear(down, inner, hidden, bias);
  }

  /** A router and its gated experts. Returns their module. */
  static ModuleNode experts(ModuleNode layer, Settings config, Size count) {
    return experts(
        layer,
        hidden(config),
        count,
        config.size("moe_intermediate_size"),
        "gate_proj",
        "up_proj",
        "down_proj");
  }

  static ModuleNode experts(
      ModuleNode layer, Size hidden, Size count, Size inner, String gate, String up, String down) {
    ModuleNode mlp = layer.at("mlp").linear("gate", hidden, count, false);
    mlp.at("experts")
        .fused("gate_up_proj", count, hidden, inner, gate, up)
        .fused("down_proj", count, inner, hidden, down);
    return mlp;
  }
}
