package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.headShare;
import static dev.zdoctor.architecture.family.Fields.headSize;
import static dev.zdoctor.architecture.family.Fields.heads;
import static dev.zdoctor.architecture.family.Fields.hidden;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** Qwen2 and Qwen3, dense and with experts. */
final class Qwen {
  static final String DENSE =
      "vocab_size=151936 hidden_size=4096 intermediate_size=22016 num_hidden_layers=32"
          + " num_attention_heads=32 num_key_value_heads=32";
  private static final String SPARSE =
      "vocab_size=151936 hidden_size=2048 num_hidden_layers=24 decoder_sparse_step=1 ";

  private Qwen() {}

  static Family qwen2() {
    return Heads.answeringUnderTransformer(
        Blocks.decoder(
            "Qwen2", DENSE, (layer, config) -> qwen2Layer(layer, config, headSize(config))));
  }

  static Family qwen2Moe() {
    return Blocks.decoder(
        "Qwen2Moe",
        SPARSE
            + "intermediate_size=5632 num_attention_heads=16 num_key_value_heads=16"
            + " moe_intermediate_size=1408 shared_expert_intermediate_size=5632 num_experts=60"
            + " qkv_bias=true",
        (layer, config) -> {
          Size headSize =
              config.has("head_dim") && config.legacy() ? headShare(config) : headSize(config);
          attention(layer, config, headSize, config.flag("qkv_bias"));
          sparseOrDense(layer, config, Qwen::withSharedExpert);
          Blocks.preNorms(layer, config);
        });
  }

  static Family qwen3() {
    return Heads.answeringUnderTransformer(
        Blocks.decoder(
            "Qwen3",
            DENSE + " head_dim=128",
            (layer, config) -> {
              Blocks.normedAttention(layer, config);
              Blocks.gatedMlp(layer, config);
              Blocks.preNorms(layer, config);
            }));
  }

  static Family qwen3Moe() {
    return Heads.answeringUnderTransformer(
        Blocks.decoder(
            "Qwen3Moe",
            SPARSE
                + "intermediate_size=6144 num_attention_heads=32 num_key_value_heads=4"
                + " moe_intermediate_size=768 num_experts|num_local_experts=128",
            (layer, config) -> {
              Blocks.normedAttention(layer, config);
              sparseOrDense(layer, config, Qwen::routed);
              Blocks.preNorms(layer, config);
            }));
  }

  static void qwen2Layer(ModuleNode layer, Settings config, Size headSize) {
    attention(layer, config, headSize, true);
    Blocks.gatedMlp(layer, config);
    Blocks.preNorms(layer, config);
  }

  static void sparseOrDense(ModuleNode layer, Settings config, Declaration sparse) {
    if (!config.lists("mlp_only_layers", layer.index())
        && config.size("num_experts").value() > 0
        && config.size("decoder_sparse_step").divides(layer.index() + 1)) {
      sparse.declare(layer, config);
    } else {
      Blocks.gatedMlp(layer, config);
    }
  }

  static void withSharedExpert(ModuleNode layer, Settings config) {
    ModuleNode mlp = routed(layer, config).linear("shared_expert_gate", hidden(config), ONE, false);
    Blocks.gatedMlp(
        mlp.at("shared_expert"),
        hidden(config),
        config.size("shared_expert_intermediate_size"),
        false);
  }

  private static ModuleNode routed(ModuleNode layer, Settings config) {
    return Blocks.experts(layer, config, config.size("num_experts"));
  }

  private static void attention(ModuleNode layer, Settings config, Size headSize, boolean bias) {
    Blocks.projections(layer, config, headSize, bias)
        .linear("o_proj", heads(config).times(headSize), hidden(config), false);
  }
}
