package dev.zdoctor.architecture.family;

import static dev.zdoctor.architecture.family.Fields.ONE;
import static dev.zdoctor.architecture.family.Fields.hidden;
import static dev.zdoctor.architecture.family.Fields.layers;
import static dev.zdoctor.architecture.family.Fields.vocabulary;

import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Size;

/** The Mamba state-space model. */
final class Mamba {
  private Mamba() {}

  static Family family() {
    return Heads.ofDecoder(
        new Family(
            "Mamba",
            "backbone",
            "vocab_size=50280 hidden_size=768 state_size=16 num_hidden_layers=32 expand=2"
                + " conv_kernel=4 use_conv_bias=true time_step_rank=auto tie_word_embeddings=true",
            Mamba::body));
  }

  private static void body(ModuleNode model, Settings config) {
    Size hidden = hidden(config);
    Size inner = config.size("intermediate_size", config.scaled(hidden, "expand"));
    Size state = config.size("state_size");
    Size rank =
        config.items("time_step_rank").contains("auto")
            ? hidden.plus(15).over(16)
            : config.size("time_step_rank");
    model.tokens("embeddings", vocabulary(config), hidden).rmsNorms(hidden, "norm_f");
    for (ModuleNode layer : model.stack("layers", layers(config))) {
      layer
          .rmsNorms(hidden, "norm")
          .at("mixer")
          .parameter("A_log", inner, state)
          .parameter("D", inner)
          .weighted("conv1d", config.flag("use_conv_bias"), inner, ONE, config.size("conv_kernel"))
          .linear("in_proj", hidden, inner.times(2), config.flag("use_bias"))
          .linear("x_proj", inner, rank.plus(state.times(2)), false)
          .linear("dt_proj", rank, inner)
          .linear("out_proj", inner, hidden, config.flag("use_bias"));
    }
  }
}
