package dev.zdoctor.deepspeed;

import dev.zdoctor.finding.Words;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A file of one rank, by its name.
 *
 * @param rank the ZeRO partition; 0 for a model file that all ranks share
 * @param partitioned whether the name carries a rank
 */
public record RankFile(
    Path path, Part part, boolean bf16, boolean partitioned, int rank, int modelRank) {
  private static final Pattern NAME =
      Pattern.compile(
          "(bf16_)?(?:zero_pp_rank_(\\d{1,9})_)?mp_rank_(\\d{2,9})_?(model|optim)_states\\.pt(?:-\\d+\\.\\d+)?");

  public enum Part {
    MODEL,
    OPTIMIZER
  }

  public static Optional<RankFile> of(Path path) {
    return named(path, Words.name(path));
  }

  /** The file as it would be under another name. */
  static Optional<RankFile> named(Path path, String name) {
    Matcher matcher = NAME.matcher(name);
    if (!matcher.matches()) {
      return Optional.empty();
    }
    boolean partitioned = matcher.group(2) != null;
    return Optional.of(
        new RankFile(
            path,
            matcher.group(4).equals("model") ? Part.MODEL : Part.OPTIMIZER,
            matcher.group(1) != null,
            partitioned,
            partitioned ? Integer.parseInt(matcher.group(2)) : 0,
            Integer.parseInt(matcher.group(3))));
  }

  public static String name(Part part, boolean bf16, int rank, int modelRank) {
    return (bf16 ? "bf16_" : "")
        + "zero_pp_rank_"
        + rank
        + "_mp_rank_"
        + twoDigits(modelRank)
        + (part == Part.MODEL ? "_model" : "_optim")
        + "_states.pt";
  }

  public static String sharedModelName(int modelRank) {
    return "mp_rank_" + twoDigits(modelRank) + "_model_states.pt";
  }

  static String twoDigits(int number) {
    return (number < 10 ? "0" : "") + number;
  }

  boolean samePlaceAs(RankFile other) {
    return part == other.part
        && partitioned == other.partitioned
        && rank == other.rank
        && modelRank == other.modelRank;
  }
}
