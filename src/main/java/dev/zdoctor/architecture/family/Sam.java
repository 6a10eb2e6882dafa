package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.THREE;
import static dev.zdoctor.architecture.family.Fields.TWO;
import static dev.zdoctor.architecture.family.Fields.headShare;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.tied;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** Segment Anything: an image encoder, a prompt encoder and a mask decoder. */
final class Sam {
  private static final String IMAGE =
      "hidden_size=768 output_channels=256 num_hidden_layers=12 num_attention_heads=12"
          + " num_channels=3 image_size=1024 patch_size=16 qkv_bias=true mlp_ratio=4"
          + " use_abs_pos=true use_rel_pos=true window_size=14 global_attn_indexes=2,5,8,11"
          + " num_pos_feats=128";
  private static final String PROMPTS =
      "hidden_size=256 mask_input_channels=16 num_point_embeddings=4";
  private static final String MASKS =
      "hidden_size=256 mlp_dim=2048 num_hidden_layers=2 attention_downsample_rate=2"
          + " num_multimask_outputs=3 iou_head_depth=3 iou_head_hidden_dim=256";
  private static final String POSITIONS = "shared_image_embedding.positional_embedding";
  private static final String PROMPT_POSITIONS =
      "prompt_encoder.shared_embedding.positional_embedding";

  private Sam() {}

  static Family family() {
    return new Family(
        "Sam",
        "sam",
        "tie_word_embeddings=true",
        (model, config) -> {
          Settings image = config.section("vision_config").withDefaults(IMAGE);
          model
              .parameter(POSITIONS, TWO, image.size("num_pos_feats"))
              .parameter(PROMPT_POSITIONS, TWO, image.size("num_pos_feats"));
          if (tied(config) || config.legacy()) {
            model.tie(PROMPT_POSITIONS, POSITIONS);
          }
          imageEncoder(model.at("vision_encoder"), image);
          promptEncoder(
              model.at("prompt_encoder"),
              config.section("prompt_encoder_config").withDefaults(PROMPTS));
          maskDecoder(
              model.at("mask_decoder"), config.section("mask_decoder_config").withDefaults(MASKS));
        });
  }

  private static void imageEncoder(ModuleNode encoder, Settings config) {
    Size hidden = hidden(config);
    Size patch = config.size("patch_size");
    Size grid = config.size("image_size").over(patch);
    encoder.weighted(
        "patch_embed.projection", true, hidden, config.size("num_channels"), patch, patch);
    if (config.flag("use_abs_pos")) {
      encoder.parameter("pos_embed", ONE, grid, grid, hidden);
    }
    for (ModuleNode layer : encoder.stack("layers", layers(config))) {
      ModuleNode attention =
          layer
              .at("attn")
              .linear("qkv", hidden, hidden.times(3), config.flag("qkv_bias"))
              .linear("proj", hidden, hidden);
      if (config.flag("use_rel_pos")) {
        Size window = config.size("window_size");
        Size distances =
            (window.value() == 0 || config.lists("global_attn_indexes", layer.index())
                    ? grid
                    : window)
                .times(2)
                .plus(-1);
        attention
            .parameter("rel_pos_h", distances, headShare(config))
            .parameter("rel_pos_w", distances, headShare(config));
      }
      Blocks.mlp(
              layer,
              "mlp.lin1",
              "mlp.lin2",
              hidden,
              config.size("mlp_dim", config.scaled(hidden, "mlp_ratio")),
              true)
          .layerNorms(hidden, "layer_norm1", "layer_norm2");
    }
    Size output = config.size("output_channels");
    encoder
        .at("neck")
        .weighted("conv1", false, output, hidden, ONE, ONE)
        .weighted("conv2", false, output, output, THREE, THREE)
        .layerNorms(output, "layer_norm1", "layer_norm2");
  }

  private static void promptEncoder(ModuleNode encoder, Settings config) {
    Size hidden = hidden(config);
    Size channels = config.size("mask_input_channels");
    encoder
        .at("mask_embed")
        .weighted("conv1", true, channels.over(4), ONE, TWO, TWO)
        .weighted("conv2", true, channels, channels.over(4), TWO, TWO)
        .weighted("conv3", true, hidden, channels, ONE, ONE)
        .layerNorms(channels.over(4), "layer_norm1")
        .layerNorms(channels.over(4).times(4), "layer_norm2");
    encoder.embedding("no_mask_embed", ONE, hidden).embedding("not_a_point_embed", ONE, hidden);
    for (ModuleNode point : encoder.stack("point_embed", config.size("num_point_embeddings"))) {
      point.parameter("weight", ONE, hidden);
    }
  }

  private static void maskDecoder(ModuleNode decoder, Settings config) {
    Size hidden = hidden(config);
    Size masks = config.size("num_multimask_outputs").plus(1);
    decoder
        .embedding("iou_token", ONE, hidden)
        .embedding("mask_tokens", masks, hidden)
        .transposed("upscale_conv1", hidden, hidden.over(4), TWO, TWO)
        .transposed("upscale_conv2", hidden.over(4), hidden.over(8), TWO, TWO)
        .layerNorms(hidden.over(4), "upscale_layer_norm");
    twoWayTransformer(decoder.at("transformer"), config);
    for (ModuleNode network : decoder.stack("output_hypernetworks_mlps", masks)) {
      feedForward(network, hidden, hidden, hidden.over(8), THREE);
    }
    feedForward(
        decoder.at("iou_prediction_head"),
        hidden,
        config.size("iou_head_hidden_dim"),
        masks,
        config.size("iou_head_depth"));
  }

  private static void twoWayTransformer(ModuleNode transformer, Settings config) {
    Size hidden = hidden(config);
    for (ModuleNode layer : transformer.stack("layers", layers(config))) {
      attention(layer.at("self_attn"), hidden, hidden);
      // The layers ignore attention_downsample_rate.
      attention(layer.at("cross_attn_token_to_image"), hidden, hidden.over(2));
      attention(layer.at("cross_attn_image_to_token"), hidden, hidden.over(2));
      Blocks.mlp(layer, "mlp.lin1", "mlp.lin2", hidden, config.size("mlp_dim"), true)
          .layerNorms(hidden, "layer_norm1", "layer_norm2", "layer_norm3", "layer_norm4");
    }
    attention(
        transformer.at("final_attn_token_to_image"),
        hidden,
        hidden.over(config.size("attention_downsample_rate")));
    transformer.layerNorms(hidden, "layer_norm_final_attn");
  }

  private static void attention(ModuleNode attention, Size hidden, Size internal) {
    attention
        .linear("q_proj", hidden, internal)
        .linear("k_proj", hidden, internal)
        .linear("v_proj", hidden, internal)
        .linear("out_proj", internal, hidden);
  }

  private static void feedForward(
      ModuleNode network, Size input, Size width, Size output, Size depth) {
    network.linear("proj_in", input, width).linear("proj_out", width, output);
    for (ModuleNode layer : network.stack("layers", depth.plus(-2))) {
      layer.parameter("weight", width, width).parameter("bias", width);
    }
  }
}
