package dev.zdoctor.deepspeed;

import java.util.Optional;

/** One way in which DeepSpeed spreads a model over files. */
interface Layout {
  String USE_DEEPSPEED = "Keep the shards, and load them with DeepSpeed to export the model.";
  String USE_MODULE = "To take the weights that the model computed with, add --weights module.";

  /** From the files' names and the first model file. */
  boolean recognises(TagReading save);

  /** From metadata alone. Empty if the save was given the reason; a fault may be thrown instead. */
  Optional<Rebuilt> read(TagReading save);
}
