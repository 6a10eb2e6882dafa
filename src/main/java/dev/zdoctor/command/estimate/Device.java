package dev.zdoctor.command.estimate;

/** Where a kind of model state is kept. */
public enum Device {
  GPU,
  CPU,
  NVME
}
