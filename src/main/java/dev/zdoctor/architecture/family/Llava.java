package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.labels;
import static dev.zdoctor.architecture.family.Fields.tied;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.architecture.blueprint.Undescribed;
import java.util.List;

/** Models that join a vision tower to a language model with a projector, under LLaVA's names. */
final class Llava {
  private static final String DEFAULTS = "multimodal_projector_bias=true vision_feature_layer=-2";
  private static final String DEFAULT_TOWER =
      "hidden_size=1024 intermediate_size=4096 num_hidden_layers=24 image_size=336 patch_size=14";

  private Llava() {}

  static Family llava() {
    return new Family("Llava", "model", DEFAULTS, Llava::body)
        .head(
            "ForConditionalGeneration",
            (root, config) ->
                generator(
                    root,
                    config,
                    ModelType.LLAMA,
                    tied(config) || tied(text(config, ModelType.LLAMA))));
  }

  static Family llavaNext() {
    return new Family(
            "LlavaNext",
            "model",
            DEFAULTS,
            (model, config) ->
                body(model, config)
                    .parameter("image_newline", hidden(text(config, ModelType.LLAMA))))
        .head(
            "ForConditionalGeneration",
            (root, config) -> generator(root, config, ModelType.LLAMA, tied(config)));
  }

  static Family gemma3() {
    return new Family("Gemma3", "model", "tie_word_embeddings=true", Llava::gemma3Body)
        .head(
            "ForConditionalGeneration",
            (root, config) -> {
              Settings deciding =
                  config.states("tie_word_embeddings")
                      ? config
                      : text(config, ModelType.GEMMA3_TEXT);
              generator(root, config, ModelType.GEMMA3_TEXT, tied(deciding));
            })
        .head(
            "ForSequenceClassification",
            (root, config) ->
                flatOnDisk(root)
                    .linear(
                        "score",
                        hidden(text(config, ModelType.GEMMA3_TEXT)),
                        labels(config),
                        false));
  }

  private static ModuleNode body(ModuleNode model, Settings config) {
    Settings section =
        config
            .section("vision_config")
            .withDefaults(config.has("vision_config") ? "" : DEFAULT_TOWER);
    Size features = hidden(part(model.at("vision_tower"), section, ModelType.CLIP_VISION_MODEL));
    Size width = hidden(languageModel(model, config, ModelType.LLAMA));
    boolean bias = config.flag("multimodal_projector_bias");
    Size input =
        config.isNumber("vision_feature_layer")
            ? features
            : features.times(config.length("vision_feature_layer"));
    model
        .at("multi_modal_projector")
        .linear("linear_1", input, width, bias)
        .linear("linear_2", width, width, bias);
    return model;
  }

  private static void gemma3Body(ModuleNode model, Settings config) {
    Size features =
        hidden(
            part(
                model.at("vision_tower"),
                config.section("vision_config"),
                ModelType.SIGLIP_VISION_MODEL));
    Size width = hidden(languageModel(model, config, ModelType.GEMMA3_TEXT));
    model
        .at("multi_modal_projector")
        .parameter("mm_input_projection_weight", features, width)
        .rmsNorms(features, "mm_soft_emb_norm");
  }

  private static Settings languageModel(ModuleNode model, Settings config, ModelType usual) {
    Settings section = config.section("text_config");
    // transformers 4 nested the whole language model, so any other base gives other names.
    if (!ModelType.nested(section, usual).base().equals("model")) {
      throw new Undescribed(
          "its language model is of type "
              + section.text("model_type")
              + ", which zdoctor knows only on its own");
    }
    Settings text = part(model.at("language_model"), section, usual);
    model.savedAs("language_model.", "language_model.model.");
    return text;
  }

  private static void generator(ModuleNode root, Settings config, ModelType usual, boolean tied) {
    if (config.legacy()) {
      Settings section = config.section("text_config");
      ModelType.nested(section, usual).declareGeneratorHead(root, section);
    } else {
      root.likeTokens("lm_head", tied);
    }
    flatOnDisk(root).savedAs("lm_head.", "language_model.lm_head.");
  }

  private static ModuleNode flatOnDisk(ModuleNode root) {
    for (String child :
        List.of("language_model.", "vision_tower.", "multi_modal_projector.", "image_newline")) {
      root.savedAs("model." + child, child);
    }
    return root;
  }

  /** Declares a nested model, and returns its settings. */
  private static Settings part(ModuleNode node, Settings section, ModelType usual) {
    Family family = ModelType.nested(section, usual);
    family.declareBody(node, section);
    return family.withDefaults(section);
  }

  private static Settings text(Settings config, ModelType usual) {
    Settings section = config.section("text_config");
    return ModelType.nested(section, usual).withDefaults(section);
  }
}
