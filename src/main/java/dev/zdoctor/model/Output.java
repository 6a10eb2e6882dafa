package dev.zdoctor.model;

/** A tensor and the dtype in which it is written. */
public record Output(Tensor tensor, DType dtype) {

  public static Output unchanged(Tensor tensor) {
    return new Output(tensor, tensor.dtype());
  }

  public String name() {
    return tensor.name();
  }

  public long bytes() {
    return tensor.elements() * dtype.bytes();
  }
}
