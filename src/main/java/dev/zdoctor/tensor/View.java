package dev.zdoctor.tensor;

import java.util.Arrays;
import java.util.Comparator;

/**
 * A tensor without its name, as a key: equal views are the same values in the same place. The order
 * only keeps hash tables fast where a file makes hashes collide.
 */
public record View(Tensor tensor) implements Comparable<View> {
  private static final Comparator<Stored> BY_PLACE =
      Comparator.comparingLong(Stored::offset)
          .thenComparing(stored -> stored.strides().toArray(Long[]::new), Arrays::compare)
          .thenComparing(stored -> stored.storage().entry())
          .thenComparing(stored -> stored.storage().file());

  public View {
    tensor = tensor.named("");
  }

  @Override
  public int compareTo(View other) {
    int byShape = tensor.shape().compareTo(other.tensor.shape());
    if (byShape != 0) {
      return byShape;
    }
    return tensor.recipe() instanceof Stored own && other.tensor.recipe() instanceof Stored theirs
        ? BY_PLACE.compare(own, theirs)
        : Boolean.compare(tensor.isPlaceholder(), other.tensor.isPlaceholder());
  }
}
