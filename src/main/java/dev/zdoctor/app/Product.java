package dev.zdoctor.app;

import dev.zdoctor.model.DType;
import dev.zdoctor.model.Output;
import dev.zdoctor.model.Source;
import java.util.List;
import java.util.Map;

/**
 * A model that is ready to be written.
 *
 * @param inputs the sources that its tensors are read from, the main one first
 * @param companions by their path in the output
 */
record Product(
    List<Source> inputs, List<Output> outputs, DType dtype, Map<String, Companion> companions) {

  Source main() {
    return inputs.get(0);
  }
}
