package dev.zdoctor.tensor;

/** A tensor and the dtype in which it is written. */
public record OutputTensor(Tensor tensor, DType dtype) {

  public static OutputTensor unchanged(Tensor tensor) {
    return new OutputTensor(tensor, tensor.dtype());
  }

  public String name() {
    return tensor.name();
  }

  public long bytes() {
    return tensor.elements() * dtype.bytes();
  }
}
