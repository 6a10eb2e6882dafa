package dev.zdoctor.trainer;

/** How often a script's scheduler advances in one step of the optimizer. */
public enum SchedulerSteps {
  /** Once for each rank, which is accelerate's default. */
  RANKS,
  /** Once for each accumulated batch. */
  BATCHES,
  ONCE
}
