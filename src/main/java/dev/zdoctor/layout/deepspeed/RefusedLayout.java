package dev.zdoctor.layout.deepspeed;

import java.util.Optional;
import java.util.function.Predicate;

/** A layout that is recognised only to be refused by name. */
record RefusedLayout(Predicate<Save> sign, String description, String fix) implements Layout {

  @Override
  public boolean recognises(Save save) {
    return sign.test(save);
  }

  @Override
  public Optional<Rebuilt> read(Save save) {
    throw save.unsupported(description, fix);
  }
}
