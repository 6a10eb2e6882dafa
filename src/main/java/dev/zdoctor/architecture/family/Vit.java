package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.headShare;
import static dev.zdoctor.architecture.family.Fields.headSize;
import static dev.zdoctor.architecture.family.Fields.heads;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.inner;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.sides;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;
import java.util.List;

/** The Vision Transformer, whose layers transformers 5 renames in memory. */
final class Vit {
  private Vit() {}

  static Family family() {
    return new Family(
            "ViT",
            "vit",
            Bert.SIZES
                + " image_size=224 patch_size=16 num_channels=3 qkv_bias=true encoder_stride=16",
            Vit::body)
        .model(
            "Model",
            (model, config) -> {
              body(model, config);
              // A constructor argument leaves it out, and the config does not record that.
              model
                  .optional()
                  .linear(
                      "pooler.dense",
                      hidden(config),
                      config.size("pooler_output_size", hidden(config)));
            })
        .head(
            "ForImageClassification",
            (root, config) -> Heads.imageClassifier(root, config, hidden(config)))
        .head(
            "ForMaskedImageModeling",
            (root, config) -> {
              Size pixels =
                  config.size("encoder_stride").squared().times(config.size("num_channels"));
              root.parameter("vit.embeddings.mask_token", ONE, ONE, hidden(config))
                  .weighted("decoder.0", true, pixels, hidden(config), ONE, ONE);
            });
  }

  private static void body(ModuleNode model, Settings config) {
    Size hidden = hidden(config);
    List<Size> image = sides(config, "image_size");
    List<Size> patch = sides(config, "patch_size");
    Size patches = image.get(0).over(patch.get(0)).times(image.get(1).over(patch.get(1)));
    model
        .at("embeddings")
        .parameter("cls_token", ONE, ONE, hidden)
        .parameter("position_embeddings", ONE, patches.plus(1), hidden)
        .weighted(
            "patch_embeddings.projection",
            true,
            hidden,
            config.size("num_channels"),
            patch.get(0),
            patch.get(1));
    Size all =
        heads(config)
            .times(
                config.has("head_dim") && config.legacy() ? headShare(config) : headSize(config));
    boolean bias = config.flag("qkv_bias");
    for (ModuleNode layer : model.stack("layers", layers(config))) {
      layer
          .at("attention")
          .linear("q_proj", hidden, all, bias)
          .linear("k_proj", hidden, all, bias)
          .linear("v_proj", hidden, all, bias)
          .linear("o_proj", all, hidden);
      Blocks.mlp(layer, "mlp.fc1", "mlp.fc2", hidden, inner(config), true)
          .layerNorms(hidden, "layernorm_before", "layernorm_after");
    }
    model
        .at("layers")
        .savedAnywhereAs("q_proj.", "attention.query.")
        .savedAnywhereAs("k_proj.", "attention.key.")
        .savedAnywhereAs("v_proj.", "attention.value.")
        .savedAnywhereAs("o_proj.", "output.dense.")
        .savedAnywhereAs("mlp.fc1.", "intermediate.dense.")
        .savedAnywhereAs("mlp.fc2.", "output.dense.");
    model
        .savedAs("layers.", "encoder.layer.")
        .layerNorms(hidden, "layernorm")
        .leftovers("pooler", "mask_token");
  }
}
