package dev.zdoctor.command.estimate;

/**
 * A model trained with Adam on some GPUs, and the ZeRO paper's arithmetic for it.
 *
 * @param width the bytes of a weight or gradient as the model computes with it
 */
public record Job(long parameters, long trainable, int width, int gpus, int gpusPerHost) {
  public static final int HALF = 2;
  public static final int FP32 = 4;

  /** Far above any model, and low enough that no count of bytes overflows. */
  public static final long MOST_PARAMETERS = 1_000_000_000_000_000L;

  private static final int MOMENTS = 2 * FP32;

  public Footprint footprint(Strategy strategy) {
    int stage = strategy.stage();
    // ZeRO keeps master weights even where the model itself is in fp32.
    int state = MOMENTS + (stage == 0 && width == FP32 ? 0 : FP32);
    boolean offloaded = strategy.optimizer() != Device.GPU;
    long weights = width * (stage == 3 ? share(parameters) : parameters);
    long gradients = width * (stage < 2 ? trainable : offloaded ? 0 : share(trainable));
    // An offloaded optimizer takes its gradients along, in fp32.
    long optimizer = (state + (offloaded ? FP32 : 0)) * (stage == 0 ? trainable : share(trainable));
    // Under stage 3 the masters are the only saved copy of what was trained.
    long checkpoint = state * trainable + width * (parameters - (stage == 3 ? trainable : 0));
    return new Footprint(
        strategy,
        strategy.parameters() == Device.GPU ? weights : 0,
        gradients,
        offloaded ? 0 : optimizer,
        offloadedTo(Device.CPU, strategy, weights, optimizer),
        offloadedTo(Device.NVME, strategy, weights, optimizer),
        checkpoint);
  }

  /** Stage 3 holds one module's weights and gradients whole while it runs. */
  public long gathered(long moduleParameters) {
    return 2 * moduleParameters * width;
  }

  private long offloadedTo(Device device, Strategy strategy, long weights, long optimizer) {
    return gpusPerHost
        * ((strategy.parameters() == device ? weights : 0)
            + (strategy.optimizer() == device ? optimizer : 0));
  }

  private long share(long count) {
    return (count + gpus - 1) / gpus;
  }
}
