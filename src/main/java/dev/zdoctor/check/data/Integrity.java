package dev.zdoctor.check.data;

import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Findings;
import dev.zdoctor.io.InputFile;
import dev.zdoctor.io.Storage;
import dev.zdoctor.stream.Streamer;
import dev.zdoctor.tensor.Source;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Decides whether the bytes that were just read are the bytes that were saved. */
public final class Integrity {
  private Integrity() {}

  /**
   * Verifies every storage that the streamer has touched. Throws a fault if a file changed
   * meanwhile.
   */
  public static List<Finding> ofWhatWasRead(Streamer streamer, List<Source> sources) {
    boolean hasLiveCopy =
        sources.stream()
            .anyMatch(
                source -> source.training() != null && !source.training().liveCopies().isEmpty());
    return findings(mismatches(streamer, sources, List.of())).stream()
        .map(
            finding ->
                hasLiveCopy
                    ? finding.withFix(
                        finding.fix()
                            + " If only one of the two copies of the weights is damaged, --weights"
                            + " masters or --weights module takes the other.")
                    : finding)
        .toList();
  }

  /**
   * As {@link #ofWhatWasRead}, and then the rest of the sources' files, such as the optimizer's
   * moments.
   */
  static List<Finding> ofEverything(Streamer streamer, List<Source> sources) {
    Set<Storage> inWeights = new LinkedHashSet<>(mismatches(streamer, sources, List.of()));
    List<Storage> elsewhere =
        mismatches(
                streamer,
                sources,
                sources.stream().flatMap(source -> source.storages().stream()).toList())
            .stream()
            .filter(storage -> !inWeights.contains(storage))
            .toList();
    List<Finding> findings = new ArrayList<>(findings(List.copyOf(inWeights)));
    findings(elsewhere)
        .forEach(
            finding ->
                findings.add(
                    Finding.error(
                            finding.code(),
                            finding.message() + " That part holds no weights.",
                            "Do not resume training from it. zdoctor consolidate does not need that"
                                + " part.")
                        .inFiles(finding.files())));
    return findings;
  }

  /** Names the checksums that the files do not have. */
  public static List<String> unchecked(Source source) {
    boolean lacking = source.storages().stream().anyMatch(storage -> !storage.hasCrc());
    return lacking
        ? List.of("flipped bits in " + source.name() + " (it was saved without checksums)")
        : List.of();
  }

  private static List<Storage> mismatches(
      Streamer streamer, List<Source> sources, List<Storage> further) {
    List<Storage> mismatches = streamer.verify(further);
    sources.forEach(source -> source.files().forEach(InputFile::requireUnchanged));
    return mismatches;
  }

  private static List<Finding> findings(List<Storage> mismatches) {
    return Findings.merged(
        mismatches.stream().map(storage -> storage.mismatch().finding()).toList());
  }
}
