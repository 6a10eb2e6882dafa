package dev.zdoctor.tensor;

import java.util.List;
import java.util.function.Predicate;

/** Searches lists that are in order. */
public final class Ordered {
  private Ordered() {}

  /** The first index from which the test holds for every item, or the list's size. */
  public static <T> int firstWhere(List<T> items, Predicate<T> test) {
    int low = 0;
    for (int high = items.size(); low < high; ) {
      int middle = (low + high) >>> 1;
      if (test.test(items.get(middle))) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }
}
