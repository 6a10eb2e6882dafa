package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.TWO;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.labels;
import static dev.zdoctor.architecture.family.Fields.tied;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** Heads that several families share. */
final class Heads {
  private Heads() {}

  /** Adds the four heads that transformers gives a decoder. */
  static Family ofDecoder(Family family) {
    return family
        .head("ForCausalLM", Heads::language)
        .head("ForSequenceClassification", Heads::sequenceScore)
        .head("ForTokenClassification", Heads::tokenScore)
        .head("ForQuestionAnswering", Heads::answerSpan);
  }

  /** The same for the older decoders, which call their token head {@code classifier}. */
  static Family ofOlderDecoder(Family family) {
    return ofDecoder(family).head("ForTokenClassification", Heads::classifier);
  }

  /** Some decoders keep their body under {@code transformer} for this one head. */
  static Family answeringUnderTransformer(Family family) {
    return family.head("ForQuestionAnswering", "transformer", Heads::answerSpan);
  }

  static void language(ModuleNode root, Settings config) {
    root.likeTokens("lm_head", tied(config));
  }

  static void languageWithBias(ModuleNode root, Settings config) {
    root.likeTokens("lm_head", tied(config)).parameter("lm_head.bias", vocabulary(config));
  }

  static void sequenceScore(ModuleNode root, Settings config) {
    root.linear("score", hidden(config), labels(config), false);
  }

  static void tokenScore(ModuleNode root, Settings config) {
    tokenScore(root, config, hidden(config));
  }

  static void tokenScore(ModuleNode root, Settings config, Size hidden) {
    boolean bias =
        config.withDefaults("token_classification_bias=true").flag("token_classification_bias");
    root.linear("score", hidden, labels(config), bias || config.legacy());
  }

  static void classifier(ModuleNode root, Settings config) {
    root.linear("classifier", hidden(config), labels(config));
  }

  /** An image classifier with no labels has no output layer. */
  static void imageClassifier(ModuleNode root, Settings config, Size hidden) {
    if (labels(config).value() > 0) {
      root.linear("classifier", hidden, labels(config));
    }
  }

  static void twoLayerClassifier(ModuleNode head, Settings config) {
    head.linear("dense", hidden(config), hidden(config))
        .linear("out_proj", hidden(config), labels(config));
  }

  static void choice(ModuleNode root, Settings config) {
    root.linear("classifier", hidden(config), ONE);
  }

  static void answerSpan(ModuleNode root, Settings config) {
    root.linear("qa_outputs", hidden(config), TWO);
  }

  static void answerLabels(ModuleNode root, Settings config) {
    root.linear("qa_outputs", hidden(config), labels(config));
  }
}
