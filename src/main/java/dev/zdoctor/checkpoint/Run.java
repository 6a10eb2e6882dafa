package dev.zdoctor.checkpoint;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import dev.zdoctor.io.Json;
import dev.zdoctor.tensor.Source;
import dev.zdoctor.tensor.Training;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A folder that the Hugging Face Trainer fills with {@code checkpoint-N} folders.
 *
 * @param checkpoints oldest first
 */
public record Run(Path folder, List<Path> checkpoints) {
  private static final String STATE = "trainer_state.json";
  private static final Pattern CHECKPOINT = Pattern.compile("checkpoint-(\\d{1,18})");

  /** Has no checkpoints if the folder is not a run's. */
  public static Run in(Path folder) {
    return new Run(
        folder,
        Disk.list(folder).stream()
            .filter(Run::isCheckpoint)
            .sorted(Comparator.comparing(checkpoint -> number(checkpoint).orElseThrow()))
            .toList());
  }

  public static boolean isCheckpoint(Path path) {
    return number(path).isPresent() && Files.isDirectory(path);
  }

  public static Optional<Long> number(Path checkpoint) {
    Matcher matcher = CHECKPOINT.matcher(Disk.trueName(checkpoint));
    return matcher.matches() ? Optional.of(Long.valueOf(matcher.group(1))) : Optional.empty();
  }

  public Path newest() {
    return checkpoints.get(checkpoints.size() - 1);
  }

  /**
   * Whether the folder means a save of its own, as {@code save_model} leaves at the end: one that
   * the selection names, or one that is known to be no older than the newest checkpoint.
   */
  public boolean meansOwnSave(Selection selection) {
    String tag = selection.tag();
    if (checkpoints.isEmpty()) {
      return true;
    }
    if (tag != null) {
      return Inside.resolve(folder, tag).filter(Files::isDirectory).isPresent();
    }
    long newest = Tags.step(newest()).or(() -> number(newest())).orElseThrow();
    return Tags.step(folder)
        .or(() -> Tags.read(folder, selection).map(Source::training).map(Training::step))
        .filter(own -> own >= newest)
        .isPresent();
  }

  /** The Trainer writes its state last, and the earlier checkpoints show that this run's does. */
  public boolean mayStillBeSaving(Path checkpoint) {
    return Disk.same(checkpoint, newest())
        && !Files.exists(newest().resolve(STATE))
        && checkpoints.stream().anyMatch(other -> Files.exists(other.resolve(STATE)));
  }

  /** The name of the Trainer's {@code best_model_checkpoint}, if that is not the newest. */
  public Optional<String> otherBest() {
    try {
      Matcher best =
          CHECKPOINT.matcher(
              Json.readObject(newest().resolve(STATE), Code.CORRUPT_FILE)
                  .get("best_model_checkpoint")
                  .text()
                  .orElse(""));
      return best.results()
          .map(match -> match.group())
          .reduce((outer, inner) -> inner)
          .filter(name -> !name.equals(Words.name(newest())));
    } catch (Fault noState) {
      return Optional.empty();
    }
  }
}
