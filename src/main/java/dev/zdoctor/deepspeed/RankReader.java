package dev.zdoctor.deepspeed;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Limits;
import dev.zdoctor.format.RepeatedPickles;
import dev.zdoctor.io.Parallel;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the metadata of many rank files at once, so that one bad file does not hide the next. */
final class RankReader {
  /**
   * More than a small machine has cores, since on a network file system the time goes to waiting.
   */
  private static final int THREADS = Math.min(16, 2 * Runtime.getRuntime().availableProcessors());

  private RankReader() {}

  /** A file, and either its state or why it has none. */
  record Attempt<S>(RankFile file, @Nullable S state, @Nullable Finding failure) {}

  /** A file past a limit ends the reading with its fault, since its peers would be as costly. */
  static <S> List<Attempt<S>> read(List<RankFile> files, Function<RankFile, S> summary) {
    AtomicReference<Fault> pastLimit = new AtomicReference<>();
    return Parallel.map(
        files,
        THREADS,
        file -> {
          Fault earlier = pastLimit.get();
          if (earlier != null) {
            throw earlier;
          }
          try {
            return new Attempt<S>(
                file, Limits.withinHeap(file.path(), () -> summary.apply(file)), null);
          } catch (Fault fault) {
            if (fault.finding().code() == Code.LIMIT_EXCEEDED) {
              pastLimit.set(fault);
              throw fault;
            }
            return new Attempt<S>(file, null, fault.finding());
          }
        });
  }

  static List<Attempt<ModelState>> models(TagReading save) {
    List<RankFile> files = save.files(RankFile.Part.MODEL);
    RepeatedPickles<ModelState> pickles = new RepeatedPickles<>();
    if (files.size() > 1) {
      pickles.remember(save.leadFile(), save.lead());
    }
    return read(
        files,
        name ->
            name.equals(save.lead().header().file())
                ? save.lead()
                : pickles.read(
                    name.path(),
                    file -> ModelState.of(name, file),
                    (known, input, savedAs, storages) -> known.in(name, input, savedAs, storages)));
  }

  static <S> List<S> states(List<Attempt<S>> attempts) {
    return attempts.stream().flatMap(attempt -> Stream.ofNullable(attempt.state())).toList();
  }
}
