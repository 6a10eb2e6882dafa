package dev.zdoctor.deepspeed;

import java.util.Optional;
import java.util.function.Predicate;

/** A layout that is recognised only to be refused by name. */
record RefusedLayout(Predicate<TagReading> sign, String description, String fix) implements Layout {

  @Override
  public boolean recognises(TagReading save) {
    return sign.test(save);
  }

  @Override
  public Optional<Rebuilt> read(TagReading save) {
    throw save.unsupported(description, fix);
  }
}
