package dev.zdoctor.layout.deepspeed;

import dev.zdoctor.layout.SourceBuilder;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Source;

/** One way in which DeepSpeed spreads a model over files. */
interface Layout {

  /** From the files' names alone. */
  boolean recognises(Tag tag);

  /** From metadata alone. Problems go to the builder or are thrown as faults. */
  Source read(Tag tag, SourceBuilder source);

  static Fault unsupported(Tag tag, String what, String fix) {
    return Fault.about(
        Code.UNSUPPORTED_LAYOUT,
        tag.folder(),
        "is " + what + ", which zdoctor does not rebuild",
        fix);
  }
}
