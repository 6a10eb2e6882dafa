package dev.zdoctor.architecture.family;

import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;
import java.util.List;

/** Config fields that nearly every family reads. */
final class Fields {
  static final Size ONE = Size.of(1);
  static final Size TWO = Size.of(2);
  static final Size THREE = Size.of(3);

  private Fields() {}

  static Size hidden(Settings config) {
    return config.size("hidden_size");
  }

  static Size inner(Settings config) {
    return config.size("intermediate_size");
  }

  static Size vocabulary(Settings config) {
    return config.size("vocab_size");
  }

  static Size layers(Settings config) {
    return config.size("num_hidden_layers");
  }

  static Size positions(Settings config) {
    return config.size("max_position_embeddings");
  }

  static Size heads(Settings config) {
    return config.size("num_attention_heads");
  }

  static Size keyHeads(Settings config) {
    return config.size("num_key_value_heads", heads(config));
  }

  /** A head's share of the hidden size. */
  static Size headShare(Settings config) {
    return hidden(config).over(heads(config));
  }

  static Size headSize(Settings config) {
    return config.has("head_dim") ? config.size("head_dim") : headShare(config);
  }

  static boolean tied(Settings config) {
    return config.flag("tie_word_embeddings");
  }

  static Size labels(Settings config) {
    if (config.has("id2label") && !config.states("num_labels")) {
      return config.length("id2label");
    }
    return config.size("num_labels", new Size(2, List.of("id2label"), false));
  }

  /** The height and the width in a field that holds either both or one number. */
  static List<Size> sides(Settings config, String key) {
    List<Size> sides =
        config.isNumber(key) ? List.of(config.size(key), config.size(key)) : config.sizes(key);
    if (sides.size() != 2) {
      throw config.wrong(key, "one number or two");
    }
    return sides;
  }
}
