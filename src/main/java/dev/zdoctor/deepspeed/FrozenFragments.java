package dev.zdoctor.deepspeed;

import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Recipe;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Tensor;
import java.util.AbstractList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/** Joins ZeRO-3's frozen parameters, of which each model file has a share. */
final class FrozenFragments {
  private final List<ModelState> models;

  /** One file for each pickle, since those with the same one have fragments of the same sizes. */
  private final List<ModelState> distinct;

  FrozenFragments(List<ModelState> models) {
    this.models = models;
    Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    this.distinct = models.stream().filter(model -> seen.add(model.fragmentsAsPickled())).toList();
  }

  /**
   * A placeholder if the fragments are not the values, as when they were swapped out or quantized.
   */
  Tensor whole(String name, Shape shape) {
    long share = ShareCut.share(shape, models.size());
    DType dtype = fragment(models.get(0), name).dtype();
    boolean whole = dtype != DType.I8;
    for (ModelState model : distinct) {
      Tensor fragment = fragment(model, name);
      if (fragment.dtype() != dtype) {
        throw Agreement.misfit(
            model.path(), "its fragment of " + name + " has another dtype than rank 0's");
      }
      whole &= fragment.elements() == share && !fragment.isPlaceholder();
    }
    return new Tensor(
        name,
        dtype,
        shape,
        Tensor.Role.FROZEN,
        whole ? new Recipe.Partitioned(byRank(name), 0, share) : new Recipe.Placeholder());
  }

  private static Tensor fragment(ModelState model, String name) {
    Tensor fragment = model.fragmentsAsPickled().get(name);
    if (fragment == null) {
      throw Agreement.misfit(model.path(), "it has no fragment of " + name);
    }
    return fragment;
  }

  /** Each is made when it is read. */
  private List<Tensor> byRank(String name) {
    return new AbstractList<>() {
      @Override
      public Tensor get(int rank) {
        return models.get(rank).fragment(name);
      }

      @Override
      public int size() {
        return models.size();
      }
    };
  }
}
