package dev.zdoctor.layout.deepspeed;

import dev.zdoctor.layout.SourceBuilder;
import dev.zdoctor.model.Source;

/** A layout that is recognised only to be refused by name. */
record RefusedLayout(String namePattern, String description, String fix) implements Layout {

  @Override
  public boolean recognises(Tag tag) {
    return tag.has(namePattern);
  }

  @Override
  public Source read(Tag tag, SourceBuilder source) {
    throw Layout.unsupported(tag, description, fix);
  }
}
