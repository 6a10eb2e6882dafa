package dev.zdoctor.write;

import dev.zdoctor.finding.Finding;
import java.util.List;

/**
 * What came of writing a model, or a part of one. Unless it was published, the folder is as it was.
 */
public sealed interface Written {
  /** {@code flawed} if the weights are exact, but have an error. */
  record Published(OutputFiles files, boolean flawed) implements Written {}

  record Refused(List<Finding> errors) implements Written {}

  /** The weights are exact but have an error, so the model that is there stays. */
  record Withheld() implements Written {}

  /** This part's work is done, and another will publish. */
  record LeftToOthers(int shardsToCome) implements Written {}
}
