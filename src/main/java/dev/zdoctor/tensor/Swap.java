package dev.zdoctor.tensor;

/**
 * A change of the elements' order. They are seen in the shape [any, first, second, run], and the
 * two middle dimensions change places. That covers both transposing and interleaving.
 */
public record Swap(long first, long second, long run) {
  public static final Swap NONE = new Swap(1, 1, 1);

  public Swap inverse() {
    return new Swap(second, first, run);
  }

  /** The tensor with its elements in the new order. Its shape stays. */
  public Tensor apply(Tensor tensor) {
    return first == 1 || second == 1 || tensor.elements() == 0
        ? tensor
        : new Tensor(
            tensor.name(),
            tensor.dtype(),
            tensor.shape(),
            tensor.role(),
            new Swapped(tensor, this));
  }

  /** Where the element at this place of the new order was. */
  long origin(long element) {
    long cell = element / run;
    long plane = cell - cell % (first * second);
    return (plane + cell % first * second + (cell - plane) / first) * run + element % run;
  }
}
