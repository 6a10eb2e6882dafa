package dev.zdoctor.engine;

/** The code that CUDA runs, on the bundled libtorch's CPU device. */
public final class GpuPath {
  private GpuPath() {}

  public static Operations onTheCpu() {
    return new DeviceQueue(
        TorchLoader.load(TorchLoader.bundled(), Processor.CPU, true),
        cause -> Unavailable.failed(Processor.CPU, TorchLoader.bundled(), "failed", cause));
  }
}
