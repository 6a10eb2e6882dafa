package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.heads;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.inner;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** Mixtures of experts other than Qwen's. */
final class Mixtures {
  private Mixtures() {}

  static Family mixtral() {
    Declaration body =
        Blocks.decoderBody(
            (layer, config) -> {
              Blocks.attention(layer, config, false, false);
              Blocks.experts(
                  layer,
                  hidden(config),
                  config.size("num_experts"),
                  inner(config),
                  "w1",
                  "w3",
                  "w2");
              Blocks.preNorms(layer, config);
            });
    return Heads.ofDecoder(
        new Family(
            "Mixtral",
            "model",
            "vocab_size=32000 hidden_size=4096 intermediate_size=14336 num_hidden_layers=32"
                + " num_attention_heads=32 num_key_value_heads=8 num_experts|num_local_experts=8",
            (model, config) -> {
              body.declare(model, config);
              model.at("layers").savedAnywhereAs("mlp.", "block_sparse_moe.");
            }));
  }

  /** Its experts are fused on disk too, with their inputs first. */
  static Family gptOss() {
    return Blocks.decoder(
        "GptOss",
        "vocab_size=201088 hidden_size=2880 intermediate_size=2880 num_hidden_layers=36"
            + " num_attention_heads=64 num_key_value_heads=8 head_dim=64 attention_bias=true"
            + " num_experts|num_local_experts=128",
        (layer, config) -> {
          Size experts = config.size("num_experts");
          Blocks.attention(layer, config).parameter("sinks", heads(config));
          layer.linear("mlp.router", hidden(config), experts);
          layer
              .at("mlp.experts")
              .parameter("gate_up_proj", experts, hidden(config), inner(config).times(2))
              .parameter("gate_up_proj_bias", experts, inner(config).times(2))
              .parameter("down_proj", experts, inner(config), hidden(config))
              .parameter("down_proj_bias", experts, hidden(config));
          Blocks.preNorms(layer, config)
              .pinInFp16("input_layernorm", "post_attention_layernorm", "norm");
        });
  }

  static Family deepseekV3() {
    return Blocks.decoder(
        "DeepseekV3",
        "vocab_size=129280 hidden_size=7168 intermediate_size=18432 moe_intermediate_size=2048"
            + " num_hidden_layers=61 num_attention_heads=128 n_shared_experts=1"
            + " num_local_experts|n_routed_experts=256 kv_lora_rank=512 q_lora_rank=1536"
            + " qk_rope_head_dim=64 qk_nope_head_dim=128 v_head_dim=128 first_k_dense_replace=3",
        (layer, config) -> {
          latentAttention(layer.at("self_attn"), config);
          if (layer.index() < config.integer("first_k_dense_replace")) {
            Blocks.gatedMlp(layer, config);
          } else {
            Size experts = config.size("num_local_experts");
            ModuleNode mlp =
                Blocks.experts(layer, config, experts)
                    .buffer("gate.e_score_correction_bias", experts)
                    .pinAlways("e_score_correction_bias");
            Blocks.gatedMlp(
                mlp.at("shared_experts"),
                hidden(config),
                config.size("moe_intermediate_size").times(config.size("n_shared_experts")),
                false);
          }
          Blocks.preNorms(layer, config).leftovers("layers.61");
        });
  }

  private static void latentAttention(ModuleNode attention, Settings config) {
    Size hidden = hidden(config);
    Size rotary = config.size("qk_rope_head_dim");
    Size plain = config.size("qk_nope_head_dim");
    Size value = config.size("v_head_dim");
    Size queries = heads(config).times(plain.plus(rotary));
    boolean bias = config.flag("attention_bias");
    if (config.has("q_lora_rank")) {
      Size rank = config.size("q_lora_rank");
      attention
          .linear("q_a_proj", hidden, rank, bias)
          .rmsNorms(rank, "q_a_layernorm")
          .linear("q_b_proj", rank, queries, false);
    } else {
      attention.linear("q_proj", hidden, queries, false);
    }
    Size latent = config.size("kv_lora_rank");
    attention
        .linear("kv_a_proj_with_mqa", hidden, latent.plus(rotary), bias)
        .rmsNorms(latent, "kv_a_layernorm")
        .linear("kv_b_proj", latent, heads(config).times(plain.plus(value)), false)
        .linear("o_proj", heads(config).times(value), hidden, bias);
  }
}
