package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.THREE;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.labels;
import static dev.zdoctor.architecture.family.Fields.positions;
import static dev.zdoctor.architecture.family.Fields.tied;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;
import java.util.List;

/** BART, and Whisper, which keeps its layers. */
final class Bart {
  private Bart() {}

  static Family bart() {
    return new Family(
            "Bart",
            "model",
            "vocab_size=50265 max_position_embeddings=1024 hidden_size|d_model=1024"
                + " encoder_layers=12 decoder_layers=12 encoder_ffn_dim=4096 decoder_ffn_dim=4096"
                + " num_labels=3 tie_word_embeddings=true",
            Bart::body)
        .head(
            "ForConditionalGeneration",
            (root, config) -> {
              Heads.language(root, config);
              root.optional().buffer("final_logits_bias", ONE, vocabulary(config));
            })
        .head(
            "ForSequenceClassification",
            (root, config) -> Heads.twoLayerClassifier(root.at("classification_head"), config))
        .head("ForQuestionAnswering", Heads::answerSpan)
        .model(
            "ForCausalLM",
            (root, config) -> {
              root.tokens("model.decoder.embed_tokens", vocabulary(config), hidden(config));
              bartStack(root.at("model"), "decoder", config);
              Heads.language(root, config);
            });
  }

  static Family whisper() {
    Declaration output = (root, config) -> root.likeTokens("proj_out", tied(config));
    return new Family(
            "Whisper",
            "model",
            "vocab_size=51865 num_mel_bins=80 hidden_size|d_model=384 encoder_layers=4"
                + " decoder_layers=4 encoder_ffn_dim=1536 decoder_ffn_dim=1536"
                + " max_source_positions=1500 max_target_positions=448 classifier_proj_size=256"
                + " tie_word_embeddings=true",
            (model, config) -> {
              whisperEncoder(model, config);
              whisperDecoder(model, config);
            })
        .head("ForConditionalGeneration", output)
        .model(
            "ForCausalLM",
            (root, config) -> {
              whisperDecoder(root.at("model"), config);
              output.declare(root, config);
            })
        .model("ForAudioClassification", Bart::audioClassifier);
  }

  private static void body(ModuleNode model, Settings config) {
    model
        .tokens("shared", vocabulary(config), hidden(config))
        .leftovers("encoder.version", "decoder.version");
    for (String side : List.of("encoder", "decoder")) {
      // Only transformers 5 unties the stacks' embeddings along with the output layer.
      bartStack(model, side, config).likeTokens("embed_tokens", tied(config) || config.legacy());
    }
  }

  private static ModuleNode bartStack(ModuleNode model, String side, Settings config) {
    return stack(model, side, config, true)
        .embedding("embed_positions", positions(config).plus(2), hidden(config))
        .layerNorms(hidden(config), "layernorm_embedding");
  }

  private static void whisperEncoder(ModuleNode model, Settings config) {
    Size hidden = hidden(config);
    stack(model, "encoder", config, false)
        .weighted("conv1", true, hidden, config.size("num_mel_bins"), THREE)
        .weighted("conv2", true, hidden, hidden, THREE)
        .embedding("embed_positions", config.size("max_source_positions"), hidden)
        .layerNorms(hidden, "layer_norm");
  }

  private static void whisperDecoder(ModuleNode model, Settings config) {
    stack(model, "decoder", config, false)
        .tokens("embed_tokens", vocabulary(config), hidden(config))
        .embedding("embed_positions", config.size("max_target_positions"), hidden(config))
        .layerNorms(hidden(config), "layer_norm");
  }

  private static void audioClassifier(ModuleNode root, Settings config) {
    whisperEncoder(root, config);
    if (config.flag("use_weighted_layer_sum")) {
      root.parameter("layer_weights", config.size("encoder_layers").plus(1));
    }
    Size width = config.size("classifier_proj_size");
    root.linear("projector", hidden(config), width).linear("classifier", width, labels(config));
  }

  /** The layers of the encoder or of the decoder. Returns the module that holds them. */
  private static ModuleNode stack(ModuleNode model, String side, Settings config, boolean keyBias) {
    Size hidden = hidden(config);
    ModuleNode stack = model.at(side);
    for (ModuleNode layer : stack.stack("layers", config.size(side + "_layers"))) {
      for (String attention :
          side.equals("decoder") ? List.of("self_attn", "encoder_attn") : List.of("self_attn")) {
        Blocks.squareAttention(
            layer.layerNorms(hidden, attention + "_layer_norm").at(attention),
            hidden,
            true,
            keyBias);
      }
      Blocks.mlp(layer, "fc1", "fc2", hidden, config.size(side + "_ffn_dim"), true)
          .layerNorms(hidden, "final_layer_norm");
    }
    return stack;
  }
}
