package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.inner;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.positions;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;
import java.util.List;

/** CLIP and SigLIP: a text tower and a vision tower, together or alone. */
final class Clip {
  private static final String SIZES =
      "hidden_size=768 intermediate_size=3072 num_hidden_layers=12 ";
  private static final String CLIP_TEXT =
      "vocab_size=49408 hidden_size=512 intermediate_size=2048 num_hidden_layers=12"
          + " max_position_embeddings=77 projection_dim=512";
  private static final String CLIP_VISION =
      SIZES + "num_channels=3 image_size=224 patch_size=32 projection_dim=512";
  private static final String SIGLIP_TEXT = SIZES + "vocab_size=32000 max_position_embeddings=64";
  private static final String SIGLIP_VISION =
      SIZES + "num_channels=3 image_size=224 patch_size=16 vision_use_head=true";

  private Clip() {}

  static Family clip() {
    Family family =
        new Family(
            "CLIP",
            "clip",
            "projection_dim=512",
            (model, config) -> {
              Settings text = tower(config, "text_config", CLIP_TEXT);
              Settings vision = tower(config, "vision_config", CLIP_VISION);
              textTower(model.at("text_model"), text);
              clipVisionTower(model.at("vision_model"), vision);
              model
                  .parameter("logit_scale")
                  .linear("visual_projection", hidden(vision), config.size("projection_dim"), false)
                  .linear("text_projection", hidden(text), config.size("projection_dim"), false);
            });
    return withClassifier(family, CLIP_VISION, Clip::clipVisionTower);
  }

  static Family clipText() {
    return alone("CLIPText", "text_model", CLIP_TEXT, Clip::textTower)
        .model(
            "ModelWithProjection",
            (root, config) -> {
              textTower(root.at("text_model"), config);
              root.linear("text_projection", hidden(config), config.size("projection_dim"), false);
            });
  }

  static Family clipVision() {
    return alone("CLIPVision", "vision_model", CLIP_VISION, Clip::clipVisionTower)
        .model(
            "ModelWithProjection",
            (root, config) -> {
              clipVisionTower(root.at("vision_model"), config);
              root.linear(
                  "visual_projection", hidden(config), config.size("projection_dim"), false);
            });
  }

  static Family siglip() {
    Family family =
        new Family(
            "Siglip",
            "siglip",
            "",
            (model, config) -> {
              siglipTextTower(model.at("text_model"), tower(config, "text_config", SIGLIP_TEXT));
              siglipVisionTower(
                  model.at("vision_model"), tower(config, "vision_config", SIGLIP_VISION));
              model.parameter("logit_scale", ONE).parameter("logit_bias", ONE);
            });
    return withClassifier(family, SIGLIP_VISION, Clip::siglipVisionTower);
  }

  static Family siglipText() {
    return alone("SiglipText", "text_model", SIGLIP_TEXT, Clip::siglipTextTower);
  }

  static Family siglipVision() {
    return alone("SiglipVision", "vision_model", SIGLIP_VISION, Clip::siglipVisionTower);
  }

  /** The layers of a tower, less their attention. */
  static List<ModuleNode> encoder(ModuleNode tower, Settings config) {
    List<ModuleNode> layers = tower.stack("encoder.layers", layers(config));
    for (ModuleNode layer : layers) {
      mlp(layer, config).layerNorms(hidden(config), "layer_norm1", "layer_norm2");
    }
    return layers;
  }

  static Size patches(Settings config) {
    return config.size("image_size").over(config.size("patch_size")).squared();
  }

  /** A tower as a model of its own, which transformers 4 kept one level down. */
  private static Family alone(String stem, String level, String defaults, Declaration tower) {
    return new Family(
        stem,
        level,
        defaults,
        (model, config) -> tower.declare(model.formerly("", level + "."), config));
  }

  private static Family withClassifier(Family family, String defaults, Declaration visionTower) {
    return family.model(
        "ForImageClassification",
        (root, config) -> {
          Settings vision = tower(config, "vision_config", defaults);
          visionTower.declare(root.at("vision_model"), vision);
          Heads.imageClassifier(root, config, hidden(vision));
        });
  }

  /** Early CLIP configs have a second copy of each section, which wins. */
  private static Settings tower(Settings config, String key, String defaults) {
    return config.section(config.has(key + "_dict") ? key + "_dict" : key).withDefaults(defaults);
  }

  private static void textTower(ModuleNode tower, Settings config) {
    tower
        .at("embeddings")
        .tokens("token_embedding", vocabulary(config), hidden(config))
        .embedding("position_embedding", positions(config), hidden(config));
    attentionLayers(tower, config).layerNorms(hidden(config), "final_layer_norm");
  }

  private static void siglipTextTower(ModuleNode tower, Settings config) {
    textTower(tower, config);
    tower.linear("head", hidden(config), config.size("projection_size", hidden(config)));
  }

  private static void clipVisionTower(ModuleNode tower, Settings config) {
    visionTower(tower, config, patches(config).plus(1), false)
        .parameter("embeddings.class_embedding", hidden(config))
        .layerNorms(hidden(config), "pre_layrnorm");
  }

  private static void siglipVisionTower(ModuleNode tower, Settings config) {
    visionTower(tower, config, patches(config), true);
    if (config.flag("vision_use_head")) {
      Size hidden = hidden(config);
      mlp(tower.at("head"), config)
          .parameter("probe", ONE, ONE, hidden)
          .parameter("attention.in_proj_weight", hidden.times(3), hidden)
          .parameter("attention.in_proj_bias", hidden.times(3))
          .linear("attention.out_proj", hidden, hidden)
          .layerNorms(hidden, "layernorm");
    }
  }

  private static ModuleNode visionTower(
      ModuleNode tower, Settings config, Size positions, boolean patchBias) {
    Size patch = config.size("patch_size");
    tower
        .at("embeddings")
        .weighted(
            "patch_embedding", patchBias, hidden(config), config.size("num_channels"), patch, patch)
        .embedding("position_embedding", positions, hidden(config));
    return attentionLayers(tower, config).layerNorms(hidden(config), "post_layernorm");
  }

  private static ModuleNode attentionLayers(ModuleNode tower, Settings config) {
    for (ModuleNode layer : encoder(tower, config)) {
      Blocks.squareAttention(layer.at("self_attn"), hidden(config), true, true);
    }
    return tower;
  }

  private static ModuleNode mlp(ModuleNode parent, Settings config) {
    return Blocks.mlp(parent, "mlp.fc1", "mlp.fc2", hidden(config), inner(config), true);
  }
}
