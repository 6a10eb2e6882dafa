package dev.zdoctor.deepspeed;

import dev.zdoctor.tensor.Recipe;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** ZeRO-3's cut: each rank has an equal share of each parameter. */
public record ShareCut(Map<String, Shape> shapes, int ranks, long length) implements Cut {
  public static ShareCut of(Map<String, Shape> shapes, int ranks) {
    return new ShareCut(
        shapes, ranks, shapes.values().stream().mapToLong(shape -> share(shape, ranks)).sum());
  }

  public static long share(Shape shape, int ranks) {
    return (shape.elements() + ranks - 1) / ranks;
  }

  @Override
  public List<Portion> portions(int rank) {
    List<Portion> portions = new ArrayList<>();
    long start = 0;
    for (Map.Entry<String, Shape> entry : shapes.entrySet()) {
      long share = share(entry.getValue(), ranks);
      long elements = Math.min(share, entry.getValue().elements() - rank * share);
      if (elements > 0) {
        portions.add(new Portion(entry.getKey(), rank * share, start, elements));
      }
      start += share;
    }
    return portions;
  }

  @Override
  public List<Tensor> join(List<Tensor> partitions) {
    Tensor first = partitions.get(0);
    List<Tensor> tensors = new ArrayList<>();
    long offset = 0;
    for (Map.Entry<String, Shape> entry : shapes.entrySet()) {
      long share = share(entry.getValue(), ranks);
      tensors.add(
          new Tensor(
              entry.getKey(),
              first.dtype(),
              entry.getValue(),
              first.role(),
              new Recipe.Partitioned(partitions, offset, share)));
      offset += share;
    }
    return tensors;
  }
}
