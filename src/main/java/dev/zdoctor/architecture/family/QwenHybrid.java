package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.headSize;
import static dev.zdoctor.architecture.family.Fields.heads;
import static dev.zdoctor.architecture.family.Fields.hidden;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;
import java.util.List;

/** Qwen3-Next and the language models of Qwen3.5, most of whose layers have linear attention. */
final class QwenHybrid {
  private static final String SHARED =
      "num_attention_heads=16 head_dim=256 full_attention_interval=4 linear_conv_kernel_dim=4"
          + " linear_key_head_dim=128 linear_value_head_dim=128 linear_num_key_heads=16"
          + " linear_num_value_heads=32 ";
  private static final String SPARSE =
      SHARED
          + "hidden_size=2048 num_key_value_heads=2 moe_intermediate_size=512"
          + " shared_expert_intermediate_size=512 ";

  private QwenHybrid() {}

  static Family qwen3Next() {
    return Heads.answeringUnderTransformer(
        Blocks.decoder(
            "Qwen3Next",
            SPARSE
                + "vocab_size=151936 intermediate_size=5632 num_hidden_layers=48"
                + " decoder_sparse_step=1 num_experts=512",
            (layer, config) -> {
              mixer(layer, config, true);
              Qwen.sparseOrDense(layer, config, Qwen::withSharedExpert);
            }));
  }

  static Family qwen35Text() {
    return qwen35(
        "Qwen3_5",
        SHARED
            + "vocab_size=248320 hidden_size=4096 intermediate_size=12288 num_hidden_layers=32"
            + " num_key_value_heads=4",
        Blocks::gatedMlp);
  }

  static Family qwen35MoeText() {
    return qwen35(
        "Qwen3_5Moe",
        SPARSE + "vocab_size=248320 num_hidden_layers=40 num_experts=256",
        Qwen::withSharedExpert);
  }

  private static Family qwen35(String stem, String defaults, Declaration feedForward) {
    Declaration body =
        Blocks.decoderBody(
            (layer, config) -> {
              mixer(layer, config, false);
              feedForward.declare(layer, config);
            });
    return Heads.ofDecoder(new Family(stem, "model", defaults, body))
        // It also loads the multimodal model's files, and saves under the names that it found.
        .head(
            "ForCausalLM",
            (root, config) ->
                Heads.language(
                    root.formerly("model.", "model.language_model.").leftovers("model.visual"),
                    config))
        .model("TextModel", body)
        .head("TextForSequenceClassification", Heads::sequenceScore);
  }

  private static void mixer(ModuleNode layer, Settings config, boolean fusedInputs) {
    if (isLinear(layer, config)) {
      deltaNet(layer.at("linear_attn"), config, fusedInputs);
    } else {
      // The queries carry a gate of their own size.
      Blocks.normedAttention(layer, config)
          .linear(
              "q_proj",
              hidden(config),
              heads(config).times(headSize(config)).times(2),
              config.flag("attention_bias"));
    }
    Blocks.preNorms(layer, config).leftovers("mtp");
  }

  private static boolean isLinear(ModuleNode layer, Settings config) {
    if (!config.has("layer_types")) {
      return !config.size("full_attention_interval").divides(layer.index() + 1);
    }
    List<?> types = config.items("layer_types");
    if (types.size() <= layer.index()) {
      throw config.wrong("layer_types", "one entry for each of num_hidden_layers");
    }
    return "linear_attention".equals(types.get(layer.index()))
        || "mamba".equals(types.get(layer.index()));
  }

  private static void deltaNet(ModuleNode net, Settings config, boolean fusedInputs) {
    Size hidden = hidden(config);
    Size heads = config.size("linear_num_value_heads");
    Size values = heads.times(config.size("linear_value_head_dim"));
    Size convolved =
        config
            .size("linear_num_key_heads")
            .times(config.size("linear_key_head_dim"))
            .times(2)
            .plus(values);
    net.parameter("dt_bias", heads)
        .parameter("A_log", heads)
        .weighted("conv1d", false, convolved, ONE, config.size("linear_conv_kernel_dim"))
        .rmsNorms(config.size("linear_value_head_dim"), "norm")
        .linear("out_proj", values, hidden, false);
    if (fusedInputs) {
      net.linear("in_proj_qkvz", hidden, convolved.plus(values), false)
          .linear("in_proj_ba", hidden, heads.times(2), false);
    } else {
      net.linear("in_proj_qkv", hidden, convolved, false)
          .linear("in_proj_z", hidden, values, false)
          .linear("in_proj_b", hidden, heads, false)
          .linear("in_proj_a", hidden, heads, false);
    }
  }
}
