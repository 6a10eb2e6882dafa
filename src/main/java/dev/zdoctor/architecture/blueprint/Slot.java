package dev.zdoctor.architecture.blueprint;

import dev.zdoctor.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A tensor that a model has, under the name that transformers 5 gives it in memory.
 *
 * @param optional whether a model without it still loads in full
 * @param pieces the tensors that its rows are on disk, or in memory
 */
public record Slot(String name, List<Size> sizes, boolean buffer, boolean optional, Pieces pieces) {
  public static final Pieces WHOLE = new Runs(List.of(), false);

  public sealed interface Pieces {}

  /** The first dimension counts experts, and each expert's rows are saved as these matrices. */
  public record Experts(List<String> matrices) implements Pieces {}

  /** Runs of rows. If {@code savedWhole} they are apart in memory, and otherwise on disk. */
  public record Runs(List<Slot> slots, boolean savedWhole) implements Pieces {}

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
    return !pieces.equals(WHOLE);
  }

  /** Whether it is one tensor on disk, and several in memory. */
  public boolean isJoinedOnSaving() {
    return pieces instanceof Runs runs && runs.savedWhole();
  }

  public static Slot joining(String name, List<Slot> parts) {
    Size rows = parts.stream().map(part -> part.sizes.get(0)).reduce(Size::plus).orElseThrow();
    return parts.get(0).withRows(name, rows, new Runs(parts, true));
  }

  public Slot savedInEqualParts(List<String> names) {
    Size rows = sizes.get(0).over(names.size());
    return withRows(
        name,
        sizes.get(0),
        new Runs(names.stream().map(part -> withRows(part, rows, WHOLE)).toList(), false));
  }

  public Slot ofExperts(List<String> matrices) {
    return withRows(name, sizes.get(0), new Experts(matrices));
  }

  public Slot withSizes(List<Size> others) {
    return new Slot(name, others, buffer, optional, pieces);
  }

  /** The module that holds this tensor, with a trailing dot. */
  public String parent() {
    return name.substring(0, name.lastIndexOf('.') + 1);
  }

  /** Its pieces, in the order in which they lie in this tensor. */
  public List<Slot> split() {
    if (!(pieces instanceof Experts experts)) {
      return ((Runs) pieces).slots();
    }
    int matrices = experts.matrices().size();
    List<Size> each = new ArrayList<>(sizes.subList(1, sizes.size()));
    each.set(0, matrices == 1 ? sizes.get(1) : sizes.get(1).over(matrices));
    List<Slot> slots = new ArrayList<>();
    for (long expert = 0; expert < sizes.get(0).value(); expert++) {
      for (String matrix : experts.matrices()) {
        slots.add(
            new Slot(parent() + expert + "." + matrix + ".weight", each, false, optional, WHOLE));
      }
    }
    return slots;
  }

  private Slot withRows(String other, Size rows, Pieces cut) {
    return new Slot(
        other,
        Stream.concat(Stream.of(rows), sizes.stream().skip(1)).toList(),
        buffer,
        optional,
        cut);
  }

  private static Shape shapeOf(List<Size> sizes) {
    List<Long> dimensions = new ArrayList<>();
    for (Size size : sizes) {
      dimensions.add(size.value());
    }
    return new Shape(dimensions);
  }
}
