package dev.zdoctor.trainer;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.pickle.Value;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;

/**
 * Finds the states of schedulers and loaders in a file, since a script may register them or put
 * them in a dict of its own.
 */
final class NestedStates {
  private static final int DEEPEST = 4;

  private NestedStates() {}

  /**
   * The changes to a dict that holds such states, at any depth.
   *
   * @param ofState gives the changes to one of them
   */
  static Map<String, Object> changes(Value dict, Function<Value, Map<String, Object>> ofState) {
    return changes(dict, ofState, 0);
  }

  private static Map<String, Object> changes(
      Value value, Function<Value, Map<String, Object>> ofState, int depth) {
    if (isState(value)) {
      return ofState.apply(value);
    }
    Map<String, Object> changes = new HashMap<>();
    if (value.entries().isEmpty() || depth == DEEPEST) {
      if (value.walk(
          inner ->
              !isState(inner)
                  ? Value.Step.ENTER
                  : ofState.apply(inner).isEmpty() ? Value.Step.SKIP : Value.Step.STOP)) {
        throw Fault.about(
            Code.UNSUPPORTED_LAYOUT,
            value.file(),
            "holds the state of a scheduler or loader inside a list or an object, where zdoctor"
                + " does not rewrite it",
            "Move the file away, reshard, and correct its counters yourself.");
      }
      return changes;
    }
    value
        .entries()
        .forEach(
            (key, inner) -> {
              Map<String, Object> own = changes(inner, ofState, depth + 1);
              if (!own.isEmpty()) {
                changes.put(key, inner.with(own));
              }
            });
    return changes;
  }

  private static boolean isState(Value value) {
    return SchedulerState.position(value).isPresent() || LoaderPosition.isIn(value);
  }
}
