package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.headShare;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.inner;
import static dev.zdoctor.architecture.family.Fields.labels;
import static dev.zdoctor.architecture.family.Fields.tied;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;
import java.util.List;
import java.util.function.Function;

/** The Qwen models that see: a tower named {@code visual} beside a Qwen language model. */
final class QwenVision {
  private static final String TOWER =
      "in_channels=3 spatial_merge_size=2 temporal_patch_size=2 out_hidden_size=3584 ";
  private static final String QWEN2_TEXT =
      "vocab_size=152064 hidden_size=8192 intermediate_size=29568 num_hidden_layers=80"
          + " num_attention_heads=64 num_key_value_heads=8";
  private static final String QWEN3_TOWER =
      TOWER
          + "depth=27 hidden_size=1152 intermediate_size=4304 patch_size=16"
          + " num_position_embeddings=2304 deepstack_visual_indexes=8,16,24";

  private QwenVision() {}

  static Family qwen2() {
    return onQwen2(
        "Qwen2VL",
        "embed_dim=1280 mlp_ratio=4",
        (visual, config) -> {
          Size width = config.size("embed_dim");
          for (ModuleNode block : blocks(visual, config, width, false, true)) {
            Blocks.mlp(
                block.at("mlp"), "fc1", "fc2", width, config.scaled(width, "mlp_ratio"), true);
          }
          merger(
              visual.at("merger").layerNorms(width, "ln_q"),
              config,
              "mlp.0",
              "mlp.2",
              width,
              hidden(config));
        });
  }

  static Family qwen25() {
    return onQwen2(
        "Qwen2_5_VL",
        "intermediate_size=3420",
        (visual, config) -> {
          Size width = hidden(config);
          for (ModuleNode block : blocks(visual, config, width, false, false)) {
            Blocks.gatedMlp(block.at("mlp"), width, inner(config), true);
          }
          merger(
              visual.at("merger").rmsNorms(width, "ln_q"),
              config,
              "mlp.0",
              "mlp.2",
              width,
              config.size("out_hidden_size"));
        });
  }

  static Family qwen3() {
    return onQwen3(
        "Qwen3VL",
        Qwen.qwen3(),
        (visual, config) -> {
          qwen3Tower(visual, config);
          for (ModuleNode merger :
              visual.stack("deepstack_merger_list", config.length("deepstack_visual_indexes"))) {
            qwen3Merger(merger, config, merged(config, hidden(config)));
          }
        });
  }

  static Family qwen35() {
    return onQwen3("Qwen3_5", QwenHybrid.qwen35Text(), QwenVision::qwen3Tower);
  }

  static Family qwen35Moe() {
    return onQwen3("Qwen3_5Moe", QwenHybrid.qwen35MoeText(), QwenVision::qwen3Tower);
  }

  private static Family onQwen2(String stem, String towerDefaults, Declaration tower) {
    Declaration text =
        Blocks.decoderBody((layer, config) -> Qwen.qwen2Layer(layer, config, headShare(config)));
    Declaration body =
        (model, config) -> {
          tower.declare(
              model.at("visual"),
              config
                  .section("vision_config")
                  .withDefaults(
                      TOWER + "depth=32 hidden_size=3584 patch_size=14 " + towerDefaults));
          text.declare(model.at("language_model"), qwen2Text(config));
        };
    return new Family(stem, "model", "", body)
        .model(
            "Model",
            (model, config) -> {
              // In 4.51 this class was the language model alone.
              if (config.legacy()) {
                text.declare(model, qwen2Text(config));
              } else {
                body.declare(model, config);
              }
            })
        .head(
            "ForConditionalGeneration",
            (root, config) ->
                root.likeTokens("lm_head", tied(config) || tied(qwen2Text(config)))
                    .savedAs("model.visual.", "visual.")
                    .savedAs("model.language_model.", "model."));
  }

  /** Published configs have these fields at the top, and transformers 5 nests them. */
  private static Settings qwen2Text(Settings config) {
    return (config.has("text_config") ? config.section("text_config") : config)
        .withDefaults(QWEN2_TEXT);
  }

  private static Family onQwen3(String stem, Family text, Declaration tower) {
    Function<Settings, Settings> section =
        config -> text.withDefaults(config.section("text_config"));
    return new Family(
            stem,
            "model",
            "",
            (model, config) -> {
              tower.declare(
                  model.at("visual"), config.section("vision_config").withDefaults(QWEN3_TOWER));
              text.declareBody(model.at("language_model"), section.apply(config));
            })
        .head(
            "ForConditionalGeneration",
            (root, config) ->
                root.likeTokens(
                    "lm_head", tied(config) || (tied(section.apply(config)) && config.legacy())))
        .head(
            "ForSequenceClassification",
            (root, config) ->
                root.linear("score", hidden(section.apply(config)), labels(config), false))
        .head(
            "ForTokenClassification",
            (root, config) -> Heads.tokenScore(root, config, hidden(section.apply(config))));
  }

  private static void qwen3Tower(ModuleNode visual, Settings config) {
    visual.embedding("pos_embed", config.size("num_position_embeddings"), hidden(config));
    for (ModuleNode block : blocks(visual, config, hidden(config), true, true)) {
      Blocks.mlp(block.at("mlp"), "linear_fc1", "linear_fc2", hidden(config), inner(config), true);
    }
    qwen3Merger(visual.at("merger"), config, hidden(config));
  }

  private static void qwen3Merger(ModuleNode merger, Settings config, Size normWidth) {
    merger(
        merger.layerNorms(normWidth, "norm"),
        config,
        "linear_fc1",
        "linear_fc2",
        hidden(config),
        config.size("out_hidden_size"));
  }

  /** Declares the patch embedding and the blocks, less their MLPs, and returns the blocks. */
  private static List<ModuleNode> blocks(
      ModuleNode visual, Settings config, Size width, boolean patchBias, boolean normBias) {
    Size patch = config.size("patch_size");
    visual.weighted(
        "patch_embed.proj",
        patchBias,
        width,
        config.size("in_channels"),
        config.size("temporal_patch_size"),
        patch,
        patch);
    List<ModuleNode> blocks = visual.stack("blocks", config.size("depth"));
    for (ModuleNode block : blocks) {
      block
          .norms(width, normBias, "norm1", "norm2")
          .linear("attn.qkv", width, width.times(3))
          .linear("attn.proj", width, width);
    }
    return blocks;
  }

  private static void merger(
      ModuleNode merger, Settings config, String first, String second, Size width, Size output) {
    Size merged = merged(config, width);
    merger.linear(first, merged, merged).linear(second, merged, output);
  }

  private static Size merged(Settings config, Size width) {
    return width.times(config.size("spatial_merge_size").squared());
  }
}
