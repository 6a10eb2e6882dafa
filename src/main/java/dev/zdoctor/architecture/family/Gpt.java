package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.headShare;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.positions;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;
import java.util.List;

/** GPT-2, and the decoders that keep its names. */
final class Gpt {
  private static final String GPT2 =
      "vocab_size=50257 max_position_embeddings|n_positions=1024 hidden_size|n_embd=768"
          + " num_hidden_layers|n_layer=12 num_attention_heads|n_head=12 tie_word_embeddings=true";

  /** How a family stores a linear layer. */
  private interface Projection {
    void declare(ModuleNode node, String name, Size in, Size out);
  }

  private Gpt() {}

  static Family gpt2() {
    Declaration body =
        (model, config) -> body(model, config, ModuleNode::transposed, hidden(config));
    return new Family(
            "GPT2",
            "transformer",
            GPT2 + " summary_use_proj=true summary_proj_to_labels=true",
            body)
        .head("LMHeadModel", Heads::language)
        .head("ForSequenceClassification", Heads::sequenceScore)
        .head("ForTokenClassification", Heads::classifier)
        .head("ForQuestionAnswering", Heads::answerSpan)
        .head(
            "DoubleHeadsModel",
            (root, config) -> {
              Heads.language(root, config);
              if (config.flag("summary_use_proj")) {
                root.linear(
                    "multiple_choice_head.summary",
                    hidden(config),
                    config.flag("summary_proj_to_labels") ? ONE : hidden(config));
              }
            });
  }

  static Family bigCode() {
    Declaration body =
        (model, config) ->
            body(
                model,
                config,
                ModuleNode::linear,
                config.flag("multi_query") ? headShare(config) : hidden(config));
    return Heads.ofOlderDecoder(
        new Family("GPTBigCode", "transformer", GPT2 + " multi_query=true", body));
  }

  static Family gptJ() {
    Family family =
        new Family(
            "GPTJ",
            "transformer",
            "vocab_size=50400 hidden_size|n_embd=4096 num_hidden_layers|n_layer=28",
            (model, config) -> {
              for (ModuleNode layer : trunk(model, config)) {
                Blocks.squareAttention(
                    layer.layerNorms(hidden(config), "ln_1").at("attn"),
                    hidden(config),
                    false,
                    false);
                Blocks.mlp(
                    layer.at("mlp"), "fc_in", "fc_out", hidden(config), feedForward(config), true);
              }
            });
    return Heads.ofOlderDecoder(family)
        .head("ForCausalLM", Heads::languageWithBias)
        .head("ForQuestionAnswering", Heads::answerLabels);
  }

  private static void body(ModuleNode model, Settings config, Projection projection, Size keys) {
    Size hidden = hidden(config);
    model
        .embedding("wpe", positions(config), hidden)
        .leftovers("crossattention.bias", "crossattention.masked_bias");
    for (ModuleNode layer : trunk(model, config)) {
      layer.layerNorms(hidden, "ln_1", "ln_2");
      projection.declare(layer, "attn.c_attn", hidden, hidden.plus(keys.times(2)));
      projection.declare(layer, "attn.c_proj", hidden, hidden);
      if (config.flag("add_cross_attention")) {
        layer.layerNorms(hidden, "ln_cross_attn");
        projection.declare(layer, "crossattention.c_attn", hidden, hidden.times(2));
        projection.declare(layer, "crossattention.q_attn", hidden, hidden);
        projection.declare(layer, "crossattention.c_proj", hidden, hidden);
      }
      projection.declare(layer, "mlp.c_fc", hidden, feedForward(config));
      projection.declare(layer, "mlp.c_proj", feedForward(config), hidden);
    }
  }

  /** Declares what surrounds the layers, and returns them. */
  private static List<ModuleNode> trunk(ModuleNode model, Settings config) {
    return model
        .tokens("wte", vocabulary(config), hidden(config))
        .layerNorms(hidden(config), "ln_f")
        .leftovers("attn.bias", "attn.masked_bias")
        .stack("h", layers(config));
  }

  private static Size feedForward(Settings config) {
    return config.size("n_inner", hidden(config).times(4));
  }
}
