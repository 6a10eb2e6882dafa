package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.TWO;
import static dev.zdoctor.architecture.family.Fields.headShare;
import static dev.zdoctor.architecture.family.Fields.heads;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.inner;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.positions;
import static dev.zdoctor.architecture.family.Fields.tied;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Declaration;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** BERT and RoBERTa, and the parts of their layer that other encoders borrow. */
final class Bert {
  static final String SIZES =
      "hidden_size=768 num_hidden_layers=12 num_attention_heads=12 intermediate_size=3072"
          + " max_position_embeddings=512";

  private Bert() {}

  static Family bert() {
    Declaration masked = (root, config) -> predictions(root, config, hidden(config));

    return encoder("Bert", "bert", "vocab_size=30522", "cls", masked)
        .head("LMHeadModel", masked)
        .head("ForSequenceClassification", pooled("bert", Heads::classifier))
        .head("ForNextSentencePrediction", pooled("bert", Bert::nextSentence))
        .head(
            "ForPreTraining",
            pooled(
                "bert",
                (root, config) -> {
                  masked.declare(root, config);
                  nextSentence(root, config);
                }));
  }

  static Family roberta() {
    Declaration masked =
        (root, config) ->
            decoder(
                root.at("lm_head")
                    .linear("dense", hidden(config), hidden(config))
                    .layerNorms(hidden(config), "layer_norm"),
                config);
    return encoder("Roberta", "roberta", "vocab_size=50265", "lm_head", masked)
        .head("ForCausalLM", masked)
        .head(
            "ForSequenceClassification",
            (root, config) -> Heads.twoLayerClassifier(root.at("classifier"), config));
  }

  /** BERT's masked-language head, over an embedding of this width. */
  static void predictions(ModuleNode root, Settings config, Size width) {
    ModuleNode head = root.at("cls.predictions");
    head.at("transform").linear("dense", hidden(config), width).layerNorms(width, "LayerNorm");
    decoder(head, config);
  }

  /** Attention whose projections lie in {@code projections}, and which reads keys of that width. */
  static void attention(ModuleNode attention, String projections, Settings config, Size keyInput) {
    Size all = heads(config).times(headShare(config));
    attention
        .at(projections)
        .linear("query", hidden(config), all)
        .linear("key", keyInput, all)
        .linear("value", keyInput, all);
    output(attention.at("output"), config, hidden(config));
  }

  /** Only transformers 4 builds relative positions. */
  static void distances(ModuleNode projections, Settings config) {
    if (config.text("position_embedding_type").startsWith("relative_key") && config.legacy()) {
      projections.embedding(
          "distance_embedding", positions(config).times(2).plus(-1), headShare(config));
    }
  }

  static void feedForward(ModuleNode layer, Settings config, String suffix) {
    layer.linear("intermediate" + suffix + ".dense", hidden(config), inner(config));
    output(layer.at("output" + suffix), config, inner(config));
  }

  static void output(ModuleNode output, Settings config, Size input) {
    output.linear("dense", input, hidden(config)).layerNorms(hidden(config), "LayerNorm");
  }

  /**
   * {@code pretrainingHead} often stays in the files of a model that was tuned for another task.
   */
  private static Family encoder(
      String stem, String base, String vocabulary, String pretrainingHead, Declaration masked) {
    Declaration body = (model, config) -> body(model.leftovers("pooler", pretrainingHead), config);
    return new Family(
            stem, base, SIZES + " type_vocab_size=2 tie_word_embeddings=true " + vocabulary, body)
        .model(
            "Model",
            (model, config) -> {
              body.declare(model, config);
              // A constructor argument leaves it out, and the config does not record that.
              pooler(model.optional(), config);
            })
        .head("ForMaskedLM", masked)
        .head("ForTokenClassification", Heads::classifier)
        .head("ForQuestionAnswering", Heads::answerLabels)
        .head("ForMultipleChoice", pooled(base, Heads::choice));
  }

  private static void body(ModuleNode model, Settings config) {
    Size hidden = hidden(config);
    model
        .at("embeddings")
        .tokens("word_embeddings", vocabulary(config), hidden)
        .embedding("position_embeddings", positions(config), hidden)
        .embedding("token_type_embeddings", config.size("type_vocab_size"), hidden)
        .layerNorms(hidden, "LayerNorm")
        .leftovers("token_type_ids");
    for (ModuleNode layer : model.stack("encoder.layer", layers(config))) {
      attention(layer.at("attention"), "self", config, hidden);
      distances(layer.at("attention.self"), config);
      if (config.flag("add_cross_attention")) {
        attention(layer.at("crossattention"), "self", config, hidden);
      }
      feedForward(layer, config, "");
    }
  }

  private static Declaration pooled(String base, Declaration head) {
    return (root, config) -> {
      pooler(root.at(base), config);
      head.declare(root, config);
    };
  }

  private static void pooler(ModuleNode model, Settings config) {
    model.linear("pooler.dense", hidden(config), hidden(config));
  }

  private static void nextSentence(ModuleNode root, Settings config) {
    root.linear("cls.seq_relationship", hidden(config), TWO);
  }

  private static void decoder(ModuleNode head, Settings config) {
    head.parameter("bias", vocabulary(config))
        .likeTokens("decoder", tied(config))
        .parameter("decoder.bias", vocabulary(config));
    if (tied(config) || config.legacy()) {
      head.tie("decoder.bias", "bias");
    }
  }
}
