package dev.zdoctor.app;

import dev.zdoctor.check.Peft;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.model.Block;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Training;
import dev.zdoctor.model.Words;
import java.util.List;

/** One line about each source of a checkpoint. */
final class Overview {
  private Overview() {}

  static Block of(Checkpoint checkpoint) {
    return new Block.Table(
        List.of(),
        checkpoint.sources().stream()
            .map(
                source ->
                    List.of(
                        source.kind().id(),
                        source.kind() == Source.Kind.ADAPTER
                            ? Peft.place(Peft.nameOf(checkpoint, source), source.name())
                            : source.name(),
                        describe(source)))
            .toList());
  }

  static String describe(Source source) {
    if (!source.readable()) {
      return "cannot be read";
    }
    Training training = source.training();
    String contents = Words.count(source.parameters(), "parameter");
    return training == null
        ? Words.count(source.tensors().size(), "tensor")
            + ", "
            + contents
            + source.mainDtype().map(dtype -> ", " + dtype.label()).orElse("")
        : training.layout() + ", " + Words.count(training.worldSize(), "rank") + ", " + contents;
  }
}
