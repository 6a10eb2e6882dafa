package dev.zdoctor.plan.memory;

/** Where a kind of model state is kept. */
public enum Device {
  GPU,
  CPU,
  NVME
}
