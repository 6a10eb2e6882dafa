package dev.zdoctor.command.estimate;

/**
 * The bytes of model state under one strategy.
 *
 * @param weights on each GPU, as are {@code gradients} and {@code optimizer}
 * @param host in each host's memory
 * @param nvme on each host's disk
 * @param checkpoint of one save, all ranks together
 */
public record Footprint(
    Strategy strategy,
    long weights,
    long gradients,
    long optimizer,
    long host,
    long nvme,
    long checkpoint) {

  public long gpu() {
    return weights + gradients + optimizer;
  }
}
