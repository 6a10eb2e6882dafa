package dev.zdoctor.command.estimate;

/** A ZeRO stage and its offloading. What the stage cannot offload stays on the GPU. */
public record Strategy(int stage, Device optimizer, Device parameters) {

  public Strategy {
    optimizer = stage >= 1 ? optimizer : Device.GPU;
    parameters = stage == 3 ? parameters : Device.GPU;
  }

  public boolean offloads() {
    return optimizer != Device.GPU || parameters != Device.GPU;
  }
}
