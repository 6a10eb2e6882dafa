package dev.zdoctor.checkpoint;

import dev.zdoctor.deepspeed.RankFile;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.io.Disk;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Orders a run's checkpoints by when they were saved. After a rollback, that differs from the order
 * of their numbers. It does after a copy too, but a copy writes one folder right after another, and
 * a trainer does not.
 */
final class SaveTimes {
  private static final Duration LONGEST_PAUSE_OF_A_COPY = Duration.ofMinutes(2);
  private static final long BYTES_A_SECOND_OF_A_SLOW_COPY = 20_000_000;

  /** {@code files} are those that only the trainer writes. */
  private record Save(int position, List<Path> files, Instant time) {}

  private SaveTimes() {}

  /**
   * The checkpoints come by their numbers, and keep that order unless their times are clearly
   * apart.
   */
  static List<Path> inOrderOfSaving(List<Path> checkpoints) {
    List<Save> byTime =
        IntStream.range(0, checkpoints.size())
            .mapToObj(position -> save(position, checkpoints.get(position)))
            .sorted(Comparator.comparing(Save::time))
            .toList();
    if (IntStream.range(0, byTime.size())
        .allMatch(index -> byTime.get(index).position() == index)) {
      return checkpoints;
    }
    List<Integer> order = new ArrayList<>();
    int start = 0;
    for (int index = 0; index < byTime.size(); index++) {
      if (index > 0 && isClearlyLater(byTime.get(index), byTime.get(index - 1))) {
        start = index;
      }
      order.add(byTime.get(index).position());
      Collections.sort(order.subList(start, order.size()));
    }
    return order.stream().map(checkpoints::get).toList();
  }

  private static Save save(int position, Path checkpoint) {
    List<Path> files;
    try {
      files =
          Tags.current(checkpoint).stream()
              .flatMap(tag -> Disk.list(tag).stream())
              .filter(file -> RankFile.of(file).isPresent())
              .toList();
    } catch (Fault reportedByItsCheck) {
      files = List.of();
    }
    files = files.isEmpty() ? new TrainerFiles(checkpoint).lastFile().stream().toList() : files;
    return new Save(position, files, files.isEmpty() ? Instant.EPOCH : timeOf(files.get(0)));
  }

  private static boolean isClearlyLater(Save save, Save than) {
    Instant start =
        save.files().stream()
            .map(SaveTimes::timeOf)
            .min(Comparator.naturalOrder())
            .orElse(Instant.EPOCH);
    Instant end =
        than.files().stream()
            .map(SaveTimes::timeOf)
            .max(Comparator.naturalOrder())
            .orElse(Instant.EPOCH);
    long largest = save.files().stream().mapToLong(file -> file.toFile().length()).max().orElse(0);
    return start.isAfter(
        end.plus(LONGEST_PAUSE_OF_A_COPY).plusSeconds(largest / BYTES_A_SECOND_OF_A_SLOW_COPY));
  }

  /** A file that the trainer has just deleted counts as the oldest. */
  private static Instant timeOf(Path file) {
    return Instant.ofEpochMilli(file.toFile().lastModified());
  }
}
