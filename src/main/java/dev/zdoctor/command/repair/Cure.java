package dev.zdoctor.command.repair;

import dev.zdoctor.check.Judge;
import dev.zdoctor.tensor.Source;
import java.nio.file.Path;
import java.util.List;

/** What would make a folder load. */
sealed interface Cure {

  /** The folder is sound, or the report says why it cannot be cured. */
  record None() implements Cure {}

  /** Bad files hide good ones. */
  record SetAside(List<Path> files, Source revealed) implements Cure {}

  /**
   * The weights must be written anew; {@code alsoAside} are bad files that the new ones would not
   * displace.
   */
  record Rebuild(Judge judge, Source source, List<Path> alsoAside) implements Cure {}
}
