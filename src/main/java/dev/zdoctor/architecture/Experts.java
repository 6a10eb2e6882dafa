package dev.zdoctor.architecture;

import dev.zdoctor.architecture.blueprint.Slot;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** Splits fused experts, and other tensors that have pieces, without reading them. */
public final class Experts {
  private Experts() {}

  /**
   * One slice for each piece, named by {@code spelling} from its canonical name. Empty unless the
   * tensor has exactly the config's shape, since any other may be laid out otherwise.
   */
  public static List<Tensor> split(Match.Filled filled, UnaryOperator<String> spelling) {
    Tensor whole = filled.tensor();
    List<Tensor> slices = new ArrayList<>();
    if (filled.slot().fused() && !whole.isPlaceholder() && filled.fits()) {
      long start = 0;
      for (Slot piece : filled.slot().split()) {
        Shape shape = piece.shape();
        slices.add(whole.slice(spelling.apply(piece.name()), start, shape));
        start += shape.elements();
      }
    }
    return slices;
  }
}
