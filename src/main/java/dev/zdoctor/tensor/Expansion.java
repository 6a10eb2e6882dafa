package dev.zdoctor.tensor;

import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Limits;
import dev.zdoctor.io.Storage;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Keeps the work in proportion to the files. Through zero strides, overlapping views and ties, a
 * few bytes can stand for terabytes.
 */
public final class Expansion {
  /** Leaves room for a mask that is one row, expanded. */
  private static final long FREE_BYTES = 64_000_000;

  private Expansion() {}

  /** Throws a fault if the view alone is out of proportion to its storage. */
  public static void require(Tensor view, Storage storage) {
    if (exceeds((double) view.bytes(), storage.length(), Limits.VIEW_EXPANSION)) {
      throw fault(storage.file(), view.name(), Limits.VIEW_EXPANSION);
    }
  }

  /** Returns the source, or throws a fault. */
  public static Source require(Source source) {
    List<Tensor> tensors = new ArrayList<>(source.tensors());
    if (source.training() != null && source.readable()) {
      tensors.addAll(source.training().liveCopies());
      tensors.addAll(source.training().replicas());
    }
    double elements = 0;
    double named = 0;
    double distinct = 0;
    for (Tensor tensor : tensors) {
      double bytes = tensor.isPlaceholder() ? 0 : (double) tensor.bytes();
      elements += (double) tensor.elements();
      named += bytes;
      distinct += tensor.isAlias() ? 0 : bytes;
    }
    Path location = source.location();
    Limits.require(location, source.tensors().size(), "tensors", Limits.TENSORS);
    Limits.require(location, (long) elements, "elements in a model", Limits.ELEMENTS);
    if (exceeds(distinct, source.bytesOnDisk(), Limits.VIEW_EXPANSION)) {
      throw fault(location, "views that overlap", Limits.VIEW_EXPANSION);
    }
    if (exceeds(named, source.bytesOnDisk(), Limits.TIE_EXPANSION)) {
      throw fault(location, "tied tensors", Limits.TIE_EXPANSION);
    }
    return source;
  }

  private static boolean exceeds(double bytes, long stored, int times) {
    return bytes > (double) stored * times + FREE_BYTES;
  }

  private static Fault fault(Path file, String where, int times) {
    return Fault.limit(file, "bytes of values for each byte stored, in " + where, times);
  }
}
