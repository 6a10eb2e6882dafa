package dev.zdoctor.architecture.blueprint;

import dev.zdoctor.tensor.Shape;
import java.util.ArrayList;
import java.util.List;

/**
 * A tensor that a model has, under the name that transformers 5 gives it in memory.
 *
 * @param optional whether a model without it still loads in full
 * @param pieces the other form that it has, on disk or in memory
 */
public record Slot(String name, List<Size> sizes, boolean buffer, boolean optional, Pieces pieces) {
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
    return !split().isEmpty();
  }

  /** Whether it is one tensor on disk, and several in memory. */
  public boolean isJoinedOnSaving() {
    return pieces.savedWhole();
  }

  /** Whether only the shape tells its two forms apart. */
  public boolean isTransposedInPlace() {
    return split().size() == 1 && split().get(0).name.equals(name);
  }

  /** Its pieces, in the order in which they lie in this tensor. */
  public List<Slot> split() {
    return pieces.slots();
  }

  public Slot withSizes(List<Size> others) {
    return new Slot(name, others, buffer, optional, pieces);
  }

  public Slot withSize(int dimension, Size size) {
    List<Size> others = new ArrayList<>(sizes);
    others.set(dimension, size);
    return withSizes(List.copyOf(others));
  }

  public Slot named(String other) {
    return new Slot(other, sizes, buffer, optional, pieces);
  }

  public Slot in(Pieces others) {
    return new Slot(name, sizes, buffer, optional, others);
  }

  /** The module that holds this tensor, with a trailing dot. */
  public String parent() {
    return name.substring(0, name.lastIndexOf('.') + 1);
  }

  private static Shape shapeOf(List<Size> sizes) {
    List<Long> dimensions = new ArrayList<>();
    for (Size size : sizes) {
      dimensions.add(size.value());
    }
    return new Shape(dimensions);
  }
}
