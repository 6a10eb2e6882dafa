package dev.zdoctor.architecture.derived;

import dev.zdoctor.architecture.blueprint.Pieces;
import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.architecture.blueprint.Slot;
import dev.zdoctor.architecture.blueprint.Undescribed;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Swap;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The forms that transformers' conversions give a tensor on disk. */
final class Conversions {
  /**
   * One of the tensors that are joined on saving.
   *
   * @param heads in how many groups its rows' halves are interleaved first, or 0
   * @param woven the dimension along which the parts take turns, or -1 if their rows follow each
   *     other
   */
  record Part(Slot slot, int place, long heads, int woven) {}

  private Conversions() {}

  /** The first dimension counts experts, and each expert's rows are these matrices. */
  static Slot experts(Slot slot, List<String> matrices) {
    Size rows = slot.sizes().get(1);
    Slot each =
        slot.withSizes(slot.sizes().subList(1, slot.sizes().size()))
            .withSize(0, rows.giving(rows.value() / matrices.size()));
    List<Slot> pieces = new ArrayList<>();
    for (long expert = 0; expert < slot.sizes().get(0).value(); expert++) {
      for (String matrix : matrices) {
        pieces.add(each.named(slot.parent() + expert + "." + matrix));
      }
    }
    return slot.in(new Pieces(pieces, false, true, Swap.NONE, Map.of()));
  }

  /** Equal parts of one dimension. */
  static Slot split(Slot slot, List<String> names, int dimension) {
    Size whole = slot.sizes().get(dimension);
    Size each = whole.giving(whole.value() / names.size());
    if (whole.value() % names.size() != 0) {
      throw new Unfit("a tensor has no equal parts", List.of());
    }
    Shape shape = slot.shape();
    return slot.in(
        Pieces.onDisk(
            names.stream().map(name -> slot.named(name).withSize(dimension, each)).toList(),
            new Swap(
                before(shape, dimension),
                names.size(),
                each.value() * shape.elementsFrom(dimension + 1))));
  }

  /** Its last two dimensions change places. */
  static Slot transposed(Slot slot, String name) {
    int last = slot.sizes().size() - 1;
    Size rows = slot.sizes().get(last - 1);
    Size columns = slot.sizes().get(last);
    if (rows.value() == columns.value() && name.equals(slot.name())) {
      throw new Undescribed(
          "its experts are square, and transformers 4 and 5 read them the other way round");
    }
    return slot.in(
        Pieces.onDisk(
            List.of(slot.named(name).withSize(last - 1, columns).withSize(last, rows)),
            new Swap(rows.value(), columns.value(), 1)));
  }

  /** The two halves of a dimension take turns. */
  static Slot woven(Slot slot, String name, int dimension) {
    return slot.in(Pieces.onDisk(List.of(slot.named(name)), halves(slot.shape(), dimension, 1)));
  }

  static Slot joined(String name, List<Part> given) {
    List<Part> parts = given.stream().sorted(Comparator.comparingInt(Part::place)).toList();
    List<Slot> slots = parts.stream().map(Part::slot).toList();
    Map<String, Swap> after = new HashMap<>();
    for (Part part : parts) {
      if (part.heads() > 0) {
        after.put(part.slot().name(), halves(part.slot().shape(), 0, part.heads()).inverse());
      }
    }
    int woven = parts.get(0).woven();
    int dimension = Math.max(0, woven);
    Shape first = slots.get(0).shape();
    Swap before =
        woven < 0
            ? Swap.NONE
            : new Swap(
                before(first, dimension + 1), slots.size(), first.elementsFrom(dimension + 1));
    Size length =
        slots.stream().map(slot -> slot.sizes().get(dimension)).reduce(Size::plus).orElseThrow();
    return slots
        .get(0)
        .named(name)
        .withSize(dimension, length)
        .in(new Pieces(slots, true, false, before, after));
  }

  private static Swap halves(Shape shape, int dimension, long groups) {
    if (shape.get(dimension) % (2 * groups) != 0) {
      throw new Unfit("a tensor has no equal halves", List.of());
    }
    return new Swap(2, shape.get(dimension) / groups / 2, shape.elementsFrom(dimension + 1));
  }

  /** The product of the dimensions before this one. */
  private static long before(Shape shape, int dimension) {
    return new Shape(shape.dimensions().subList(0, dimension)).elements();
  }
}
