package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.THREE;
import static dev.zdoctor.architecture.family.Fields.TWO;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.positions;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** BLIP-2: a vision tower, a Q-Former that queries it, and a language model. */
final class Blip2 {
  private Blip2() {}

  static Family family() {
    return new Family(
            "Blip2", "blip", "num_query_tokens=32 image_text_hidden_size=256", Blip2::generator)
        .model("ForConditionalGeneration", Blip2::generator)
        .model(
            "ForImageTextRetrieval",
            (root, config) -> {
              textSide(root, config);
              visionSide(root, config);
              root.linear("itm_head", hidden(former(config)), TWO);
            })
        .model("TextModelWithProjection", Blip2::textSide)
        .model("VisionModelWithProjection", Blip2::visionSide);
  }

  private static void generator(ModuleNode root, Settings config) {
    Settings section = config.section("text_config");
    Family text = ModelType.nested(section, ModelType.OPT);
    tower(root.at("vision_model"), vision(config));
    qformer(root, config);
    root.linear("language_projection", hidden(former(config)), hidden(text.withDefaults(section)));
    text.declareGenerator(root.at("language_model"), section);
  }

  private static void textSide(ModuleNode root, Settings config) {
    Settings former = former(config);
    qformer(root, config);
    root.embedding("embeddings.word_embeddings", vocabulary(former), hidden(former))
        .embedding("embeddings.position_embeddings", positions(former), hidden(former))
        .linear("text_projection", hidden(former), config.size("image_text_hidden_size"));
  }

  private static void visionSide(ModuleNode root, Settings config) {
    tower(root.at("vision_model"), vision(config));
    qformer(root, config);
    root.linear("vision_projection", hidden(former(config)), config.size("image_text_hidden_size"));
  }

  private static void tower(ModuleNode tower, Settings config) {
    Size hidden = hidden(config);
    Size patch = config.size("patch_size");
    tower
        .layerNorms(hidden, "post_layernorm")
        .at("embeddings")
        .parameter("class_embedding", ONE, ONE, hidden)
        .parameter("position_embedding", ONE, Clip.patches(config).plus(1), hidden)
        .weighted("patch_embedding", true, hidden, THREE, patch, patch);
    for (ModuleNode layer : Clip.encoder(tower, config)) {
      layer
          .at("self_attn")
          .linear("qkv", hidden, hidden.times(3), config.flag("qkv_bias"))
          .linear("projection", hidden, hidden);
    }
  }

  private static void qformer(ModuleNode root, Settings config) {
    Settings former = former(config);
    Size hidden = hidden(former);
    root.parameter("query_tokens", ONE, config.size("num_query_tokens"), hidden)
        .layerNorms(hidden, "qformer.layernorm")
        .pinInFp16("query_tokens", "qformer");
    for (ModuleNode layer : root.stack("qformer.encoder.layer", layers(former))) {
      attention(layer.at("attention"), former, hidden);
      if (former.size("cross_attention_frequency").divides(layer.index())) {
        // transformers overwrites encoder_hidden_size with the tower's.
        attention(layer.at("crossattention"), former, hidden(vision(config)));
      }
      if (former.flag("use_qformer_text_input")) {
        Bert.feedForward(layer, former, "");
      }
      Bert.feedForward(layer, former, "_query");
    }
  }

  private static void attention(ModuleNode attention, Settings former, Size keyInput) {
    Bert.attention(attention, "attention", former, keyInput);
    Bert.distances(attention.at("attention"), former);
  }

  private static Settings vision(Settings config) {
    return config
        .section("vision_config")
        .withDefaults(
            "hidden_size=1408 intermediate_size=6144 num_hidden_layers=39 image_size=224"
                + " patch_size=14 qkv_bias=true");
  }

  private static Settings former(Settings config) {
    return config
        .section("qformer_config")
        .withDefaults(Bert.SIZES + " vocab_size=30522 cross_attention_frequency=2");
  }
}
