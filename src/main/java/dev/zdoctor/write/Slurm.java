package dev.zdoctor.write;

import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Finds a process's part from the variables that Slurm sets. */
final class Slurm {
  private Slurm() {}

  /** An srun task, a job of an array, or a task within such a job. */
  static Part part(Map<String, String> environment) {
    Function<String, Optional<Integer>> variable =
        name -> Optional.ofNullable(environment.get("SLURM_" + name)).map(Integer::valueOf);
    Optional<Integer> arrayId = variable.apply("ARRAY_TASK_ID");
    // In an array's batch script, SLURM_NTASKS counts what was reserved, not what runs.
    Optional<Integer> tasks =
        variable
            .apply("STEP_NUM_TASKS")
            .or(() -> arrayId.isPresent() ? Optional.of(1) : variable.apply("NTASKS"));
    if (tasks.isEmpty() || (arrayId.isEmpty() && variable.apply("PROCID").isEmpty())) {
      throw new IllegalArgumentException("this is neither an srun task nor a job of an array");
    }
    if (arrayId.isEmpty()
        && tasks.get() > 1
        && variable.apply("STEP_ID").or(() -> variable.apply("STEP_NUM_TASKS")).isEmpty()
        && environment.containsKey("SLURM_SUBMIT_DIR")) {
      throw new IllegalArgumentException(
          "the other tasks would never run: start zdoctor with srun");
    }
    int task = tasks.get() == 1 ? 0 : variable.apply("PROCID").orElse(0);
    if (arrayId.isEmpty()) {
      return new Part(task + 1, tasks.get());
    }
    int first = variable.apply("ARRAY_TASK_MIN").orElse(0);
    int step = Math.max(1, variable.apply("ARRAY_TASK_STEP").orElse(1));
    int jobs =
        variable
            .apply("ARRAY_TASK_COUNT")
            .orElseThrow(() -> new IllegalArgumentException("SLURM_ARRAY_TASK_COUNT is not set"));
    if (variable
        .apply("ARRAY_TASK_MAX")
        .filter(last -> last != first + (jobs - 1) * step)
        .isPresent()) {
      throw new IllegalArgumentException(
          "the array's indexes have gaps: use a range such as --array=1-" + jobs);
    }
    return new Part((arrayId.get() - first) / step * tasks.get() + task + 1, jobs * tasks.get());
  }
}
