package dev.zdoctor.architecture.family;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.Node;
import dev.zdoctor.architecture.blueprint.Size;
import java.util.List;

final class Early {
  private Early() {}

  static Family llama(boolean qwen) {
    return Heads.ofDecoder(
        new Family(
            qwen ? "Qwen2" : "Llama",
            "model",
            qwen
                ? "vocab_size=151936 hidden_size=4096 intermediate_size=22016 num_hidden_layers=32"
                    + " num_attention_heads=32 num_key_value_heads=32"
                : "vocab_size=32000 hidden_size=4096 intermediate_size=11008 num_hidden_layers=32"
                    + " num_attention_heads=32",
            (model, config) -> {
              Size hidden = config.size("hidden_size");
              Size heads = config.size("num_attention_heads");
              Size head = config.size("head_dim", hidden.over(heads));
              Size keys = config.size("num_key_value_heads", heads).times(head);
              Size inner = config.size("intermediate_size");
              boolean bias = !qwen && config.flag("attention_bias");
              boolean mlpBias = !qwen && config.flag("mlp_bias");
              model.tokens("embed_tokens", config.size("vocab_size"), hidden);
              for (Node layer : model.stack("layers", config.size("num_hidden_layers"))) {
                layer
                    .at("self_attn")
                    .linear("q_proj", hidden, heads.times(head), bias || qwen)
                    .linear("k_proj", hidden, keys, bias || qwen)
                    .linear("v_proj", hidden, keys, bias || qwen)
                    .linear("o_proj", heads.times(head), hidden, bias);
                layer
                    .at("mlp")
                    .linear("gate_proj", hidden, inner, mlpBias)
                    .linear("up_proj", hidden, inner, mlpBias)
                    .linear("down_proj", inner, hidden, mlpBias);
                layer.rmsNorms(hidden, "input_layernorm", "post_attention_layernorm");
              }
              model.rmsNorms(hidden, "norm");
            }));
  }

  static Family opt() {
    return Heads.ofDecoder(
        new Family(
            "OPT",
            "model",
            "vocab_size=50272 hidden_size=768 num_hidden_layers=12 ffn_dim=3072"
                + " max_position_embeddings=2048 do_layer_norm_before=true enable_bias=true"
                + " layer_norm_elementwise_affine=true tie_word_embeddings=true",
            (model, config) -> {
              Size hidden = config.size("hidden_size");
              Size words = config.size("word_embed_proj_dim", hidden);
              boolean bias = config.flag("enable_bias");
              boolean affine = config.flag("layer_norm_elementwise_affine");
              Node decoder =
                  model
                      .at("decoder")
                      .tokens("embed_tokens", config.size("vocab_size"), words)
                      .embedding(
                          "embed_positions",
                          config.size("max_position_embeddings").plus(2),
                          hidden);
              if (words.value() != hidden.value()) {
                decoder
                    .linear("project_out", hidden, words, false)
                    .linear("project_in", words, hidden, false);
              }
              if (affine
                  && config.flag("do_layer_norm_before")
                  && !config.flag("_remove_final_layer_norm")) {
                decoder.layerNorms(hidden, "final_layer_norm");
              }
              for (Node layer : decoder.stack("layers", config.size("num_hidden_layers"))) {
                for (String name : List.of("k_proj", "v_proj", "q_proj", "out_proj")) {
                  layer.at("self_attn").linear(name, hidden, hidden, bias);
                }
                layer
                    .linear("fc1", hidden, config.size("ffn_dim"), bias)
                    .linear("fc2", config.size("ffn_dim"), hidden, bias);
                if (affine) {
                  layer.layerNorms(hidden, "self_attn_layer_norm", "final_layer_norm");
                }
              }
            }));
  }
}
