package dev.zdoctor.write;

import dev.zdoctor.finding.Finding;
import java.util.List;

/** What came of deciding what to write. */
public sealed interface Assembled {
  List<Finding> errors();

  record Ready(OutputModel model) implements Assembled {
    @Override
    public List<Finding> errors() {
      return model.errors();
    }
  }

  record Refused(List<Finding> errors) implements Assembled {}
}
