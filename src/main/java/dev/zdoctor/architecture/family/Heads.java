package dev.zdoctor.architecture.family;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.Node;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;
import java.util.List;

/** Heads that several families share. */
final class Heads {
  private static final Size TWO = Size.of(2);

  private Heads() {}

  /** Adds the four heads that transformers gives a decoder. */
  static Family ofDecoder(Family family) {
    return family
        .head("ForCausalLM", Heads::language)
        .head("ForSequenceClassification", Heads::sequenceScore)
        .head("ForTokenClassification", Heads::tokenScore)
        .head("ForQuestionAnswering", Heads::answerSpan);
  }

  static void language(Node root, Settings config) {
    root.likeTokens("lm_head", tied(config));
  }

  static void sequenceScore(Node root, Settings config) {
    root.linear("score", hidden(config), labels(config), false);
  }

  static void tokenScore(Node root, Settings config) {
    root.linear("score", hidden(config), labels(config));
  }

  static void answerSpan(Node root, Settings config) {
    root.linear("qa_outputs", hidden(config), TWO);
  }

  static boolean tied(Settings config) {
    return config.flag("tie_word_embeddings");
  }

  static Size labels(Settings config) {
    return config.size(
        "num_labels",
        config.has("id2label")
            ? config.length("id2label")
            : new Size(2, List.of("id2label"), false));
  }

  private static Size hidden(Settings config) {
    return config.size("hidden_size");
  }
}
