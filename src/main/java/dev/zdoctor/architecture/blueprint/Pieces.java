package dev.zdoctor.architecture.blueprint;

import dev.zdoctor.tensor.Joined;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Swap;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * How one tensor is cut into others. Its elements are put in the order {@code before}, and then
 * each slot takes the next ones.
 *
 * @param savedWhole whether the pieces are the form in memory, and not that on disk
 * @param ofExperts whether they are single experts' matrices
 * @param after the order that a piece's elements are then put in, by its name, if it changes
 */
public record Pieces(
    List<Slot> slots, boolean savedWhole, boolean ofExperts, Swap before, Map<String, Swap> after) {
  public static final Pieces NONE = onDisk(List.of(), Swap.NONE);

  public static Pieces onDisk(List<Slot> slots, Swap before) {
    return new Pieces(slots, false, false, before, Map.of());
  }

  /** The pieces of a tensor that has exactly its slot's shape. None is read. */
  public List<Tensor> cut(Tensor whole) {
    Tensor ordered = before.apply(whole);
    List<Tensor> pieces = new ArrayList<>();
    long start = 0;
    for (Slot slot : slots) {
      Shape shape = slot.shape();
      pieces.add(
          after
              .getOrDefault(slot.name(), Swap.NONE)
              .apply(ordered.slice(slot.name(), start, shape)));
      start += shape.elements();
    }
    return pieces;
  }

  /** The reverse of {@link #cut}. The pieces have their slots' names and shapes. */
  public Tensor join(Slot whole, List<Tensor> pieces) {
    List<Tensor> ordered =
        pieces.stream()
            .map(piece -> after.getOrDefault(piece.name(), Swap.NONE).inverse().apply(piece))
            .toList();
    return before
        .inverse()
        .apply(Joined.endToEnd(whole.name(), ordered))
        .slice(whole.name(), 0, whole.shape());
  }

  /** Whether single elements change places, which the engine cannot do to a merged matrix. */
  public boolean movesSingleElements() {
    return Stream.concat(Stream.of(before), after.values().stream())
        .anyMatch(swap -> swap.run() == 1 && !swap.equals(Swap.NONE));
  }
}
