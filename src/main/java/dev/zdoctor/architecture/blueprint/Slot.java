package dev.zdoctor.architecture.blueprint;

import dev.zdoctor.tensor.Shape;
import java.util.ArrayList;
import java.util.List;

/**
 * A tensor that a model has, under the name that transformers 5 gives it in memory.
 *
 * @param optional whether a model without it still loads in full
 * @param pieces for fused experts, the matrices that each expert's rows are saved as
 */
public record Slot(
    String name, List<Size> sizes, boolean buffer, boolean optional, List<String> pieces) {

  /** Throws {@link IllegalArgumentException} if no tensor could have these sizes. */
  public Slot {
    shapeOf(sizes);
  }

  public Shape shape() {
    return shapeOf(sizes);
  }

  public boolean fits(Shape shape) {
    boolean fits = shape.rank() == sizes.size();
    for (int dimension = 0; fits && dimension < shape.rank(); dimension++) {
      fits = shape.get(dimension) == sizes.get(dimension).value();
    }
    return fits;
  }

  public boolean fused() {
    return !pieces.isEmpty();
  }

  /** The module that holds this tensor, with a trailing dot. */
  public String parent() {
    return name.substring(0, name.lastIndexOf('.') + 1);
  }

  /** The matrices of fused experts, in the order in which they lie in this tensor. */
  public List<Slot> split() {
    List<Size> each =
        List.of(pieces.size() == 1 ? sizes.get(1) : sizes.get(1).over(pieces.size()), sizes.get(2));
    List<Slot> slots = new ArrayList<>();
    for (long expert = 0; expert < sizes.get(0).value(); expert++) {
      for (String piece : pieces) {
        slots.add(
            new Slot(
                parent() + expert + "." + piece + ".weight", each, false, optional, List.of()));
      }
    }
    return slots;
  }

  private static Shape shapeOf(List<Size> sizes) {
    List<Long> dimensions = new ArrayList<>();
    for (Size size : sizes) {
      dimensions.add(size.value());
    }
    return new Shape(dimensions);
  }
}
