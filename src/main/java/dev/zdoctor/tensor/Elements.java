package dev.zdoctor.tensor;

/** Elements of a tensor, from {@code first} on. */
public record Elements(Tensor tensor, long first, int count) {
  /** Whether the tensor's values take arithmetic, so that only the engine can give them. */
  public static boolean isComputed(Tensor tensor) {
    Recipe recipe = tensor.original().recipe();
    if (recipe instanceof Recipe.Sliced sliced) {
      return isComputed(sliced.whole());
    }
    if (recipe instanceof Swapped swapped) {
      return isComputed(swapped.source());
    }
    return recipe instanceof Joined joined
        ? joined.parts().stream()
            .anyMatch(part -> part.dtype() != tensor.dtype() || isComputed(part))
        : recipe instanceof LowRankUpdate;
  }

  /**
   * The longest start of this run that lies in one stored tensor or one merged matrix, as a run of
   * that.
   */
  public Elements leading() {
    Recipe recipe = tensor.original().recipe();
    if (recipe instanceof Recipe.Sliced sliced) {
      return new Elements(sliced.whole(), sliced.start() + first, count).leading();
    }
    if (recipe instanceof Swapped swapped && isComputed(tensor)) {
      Swap swap = swapped.swap();
      return within(swapped.source(), swap.origin(first), swap.run() - first % swap.run());
    }
    if (recipe instanceof Joined joined && isComputed(tensor)) {
      long place = first;
      for (Tensor part : joined.parts()) {
        if (place < part.elements()) {
          return within(part, place, part.elements() - place);
        }
        place -= part.elements();
      }
    }
    return new Elements(tensor.original(), first, count);
  }

  private Elements within(Tensor part, long start, long most) {
    return new Elements(part, start, (int) Math.min(count, most)).leading();
  }
}
