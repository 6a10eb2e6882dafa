package dev.zdoctor.architecture;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.architecture.blueprint.Slot;
import dev.zdoctor.tensor.Elements;
import dev.zdoctor.tensor.Tensor;
import java.util.List;

/**
 * Unwrapped tensors laid against a blueprint.
 *
 * @param naming the one that most of them follow
 * @param missing the absent tensors, under that naming
 * @param surplus the tensors that fill no slot, less the harmless ones
 * @param hasOlderNames whether some have names that loaders accept and save_pretrained no longer
 *     writes
 */
public record Match(
    Blueprint blueprint,
    Naming naming,
    List<Filled> filled,
    List<String> missing,
    List<Tensor> surplus,
    boolean hasOlderNames) {

  /** A tensor, the slot that it fills, and the naming under which it does. */
  public record Filled(Tensor tensor, Slot slot, Naming naming) {
    public boolean fits() {
      return tensor.isPlaceholder() || slot.fits(tensor.shape());
    }

    /**
     * The slot's pieces, under their canonical names. Empty unless the tensor has exactly the
     * config's shape, since any other may be laid out otherwise.
     */
    List<Tensor> pieces() {
      boolean cuts =
          slot.fused()
              && !tensor.isPlaceholder()
              && fits()
              && !(slot.pieces().movesSingleElements() && Elements.isComputed(tensor));
      return cuts ? slot.pieces().cut(tensor) : List.of();
    }
  }

  /** How many names are missing or surplus. */
  public int strayNames() {
    return missing.size() + surplus.size();
  }

  /** How many tensors are missing, surplus or misshapen. */
  public int faults() {
    int faults = strayNames();
    for (Filled one : filled) {
      faults += one.fits() ? 0 : 1;
    }
    return faults;
  }

  /**
   * How badly the tensors fit. A moved prefix costs more than one stray name and less than two.
   * With no class named, a language model that lost its output layer is then not taken for a bare
   * one, while an encoder with no head is.
   */
  int cost() {
    return faults()
        + strayNames()
        + (naming.prefix() == Naming.Prefix.KEPT && !hasOlderNames ? 0 : 3);
  }
}
