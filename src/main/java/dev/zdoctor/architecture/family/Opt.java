package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.TWO;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.labels;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.positions;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** OPT, whose embedding may be narrower than its layers. */
final class Opt {
  private Opt() {}

  static Family family() {
    return Heads.ofDecoder(
            new Family(
                "OPT",
                "model",
                "vocab_size=50272 hidden_size=768 num_hidden_layers=12 ffn_dim=3072"
                    + " max_position_embeddings=2048 do_layer_norm_before=true enable_bias=true"
                    + " layer_norm_elementwise_affine=true tie_word_embeddings=true",
                Opt::body))
        .head(
            "ForSequenceClassification",
            (root, config) -> root.linear("score", words(config), labels(config), false))
        .head(
            "ForQuestionAnswering",
            (root, config) -> root.linear("qa_outputs", words(config), TWO));
  }

  private static void body(ModuleNode model, Settings config) {
    Size hidden = hidden(config);
    boolean bias = config.flag("enable_bias");
    boolean affine = config.flag("layer_norm_elementwise_affine");
    ModuleNode decoder =
        model
            .at("decoder")
            .leftovers("decoder.version")
            .tokens("embed_tokens", vocabulary(config), words(config))
            .embedding("embed_positions", positions(config).plus(2), hidden);
    if (words(config).value() != hidden.value()) {
      Blocks.mlp(decoder, "project_out", "project_in", hidden, words(config), false);
    }
    if (affine && config.flag("do_layer_norm_before") && !config.flag("_remove_final_layer_norm")) {
      decoder.layerNorms(hidden, "final_layer_norm");
    }
    for (ModuleNode layer : decoder.stack("layers", layers(config))) {
      Blocks.squareAttention(layer.at("self_attn"), hidden, bias, bias);
      Blocks.mlp(layer, "fc1", "fc2", hidden, config.size("ffn_dim"), bias);
      if (affine) {
        layer.layerNorms(hidden, "self_attn_layer_norm", "final_layer_norm");
      }
    }
  }

  private static Size words(Settings config) {
    return config.size("word_embed_proj_dim", hidden(config));
  }
}
