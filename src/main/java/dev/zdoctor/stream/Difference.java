package dev.zdoctor.stream;

/**
 * How far two tensors are apart.
 *
 * @param largest the largest absolute difference where they differ; NaN for tensors that are not
 *     floating
 */
public record Difference(Degree degree, double largest) {
  public static final Difference NONE = new Difference(Degree.IDENTICAL, 0);

  /** From closest to farthest. */
  public enum Degree {
    IDENTICAL,
    EQUAL_AFTER_ROUNDING,
    /** Equal after a cast, in which a finite value became infinite. */
    OVERFLOWED,
    DIFFERENT
  }

  Difference plus(Difference other) {
    return new Difference(
        degree.compareTo(other.degree) >= 0 ? degree : other.degree,
        Math.max(largest, other.largest));
  }
}
