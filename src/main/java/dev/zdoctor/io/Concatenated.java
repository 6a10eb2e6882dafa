package dev.zdoctor.io;

import java.util.AbstractList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** Several lists as one, without a copy of their items. */
public final class Concatenated<T> extends AbstractList<T> {
  private final List<List<T>> parts;
  private final int[] starts;

  public Concatenated(List<List<T>> all) {
    parts = all.stream().filter(part -> !part.isEmpty()).toList();
    starts = new int[parts.size() + 1];
    for (int part = 0; part < parts.size(); part++) {
      starts[part + 1] = Math.addExact(starts[part], parts.get(part).size());
    }
  }

  @Override
  public T get(int index) {
    int found = Arrays.binarySearch(starts, Objects.checkIndex(index, size()));
    int part = found >= 0 ? found : -found - 2;
    return parts.get(part).get(index - starts[part]);
  }

  @Override
  public int size() {
    return starts[parts.size()];
  }
}
