package dev.zdoctor.trainer;

import dev.zdoctor.pickle.Value;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The state of torchdata's {@code StatefulDataLoader}, which counts the batches that one rank has
 * drawn.
 */
record LoaderPosition(Value root, long oldAccumulation, long accumulation) {
  private static final Set<String> COUNTS =
      Set.of("_sampler_iter_yielded", "_num_yielded", "_snapshot_step");
  private static final Set<String> SECTIONS =
      Set.of("_snapshot", "_main_snapshot", "_worker_snapshots");
  private static final Set<String> INDIFFERENT =
      Set.of("_iterator_finished", "_shared_seed", "_base_seed", "_num_workers", "worker_id");
  private static final int DEEPEST = 4;

  static boolean isIn(Value state) {
    return state.get("_iterator_finished").isPresent()
        || state.get("_num_yielded").isPresent()
        || state.get("_snapshot").isPresent();
  }

  /** Empty if the loader keeps more than a count of batches, or stopped within a step. */
  Optional<Map<String, Object>> changes() {
    return changes(root, 0);
  }

  private Optional<Map<String, Object>> changes(Value section, int depth) {
    Map<String, Object> changes = new HashMap<>();
    for (Map.Entry<String, Value> entry : section.entries().entrySet()) {
      String key = entry.getKey();
      Value value = entry.getValue();
      Optional<?> moved;
      if (COUNTS.contains(key)) {
        moved = count(value);
      } else if (key.equals("_last_yielded_worker_id")) {
        // The workers take turns.
        long workers =
            Math.max(1, section.get("_main_snapshot").get("_num_workers").integer().orElse(1L));
        moved =
            count(section.get("_snapshot_step")).map(count -> Math.floorMod(count - 1, workers));
      } else if ((SECTIONS.contains(key) || key.matches("worker_\\d+")) && depth < DEEPEST) {
        moved = changes(value, depth + 1).map(value::with);
      } else {
        moved =
            Optional.of(value)
                .filter(
                    unused ->
                        INDIFFERENT.contains(key)
                            || value.isNone()
                            || value.integer().equals(Optional.of(0L)));
      }
      if (moved.isEmpty()) {
        return Optional.empty();
      }
      changes.put(key, moved.get());
    }
    return Optional.of(changes);
  }

  /** An epoch's last step may be a short one. */
  private Optional<Long> count(Value batches) {
    return batches
        .integer()
        .filter(count -> count % oldAccumulation == 0 || root.get("_iterator_finished").isTrue())
        .map(count -> count * accumulation / oldAccumulation);
  }
}
