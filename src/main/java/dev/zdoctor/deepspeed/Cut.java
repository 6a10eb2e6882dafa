package dev.zdoctor.deepspeed;

import dev.zdoctor.tensor.Packed;
import dev.zdoctor.tensor.Recipe;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** How a run of parameters is spread over the ranks' flat partitions. */
public sealed interface Cut permits FlatCut, ShareCut {
  /** Elements of a parameter, from {@code first} on, and where they start in a partition. */
  record Portion(String name, long first, long start, long elements) {}

  /** In the order in which they lie. */
  Map<String, Shape> shapes();

  /** Of each partition, with its padding. */
  long length();

  /** In order, and none of them empty. */
  List<Portion> portions(int rank);

  /** The whole parameters, in order. */
  List<Tensor> join(List<Tensor> partitions);

  /** A rank's partition of whole parameters, with zeros as padding. */
  default Recipe partition(int rank, Function<String, Tensor> whole) {
    return new Packed(
        portions(rank).stream()
            .map(
                own ->
                    new Packed.Span(
                        whole.apply(own.name()), own.first(), own.start(), own.elements()))
            .toList());
  }

  /** A saved partition with zeros as padding, which in the file may hold anything. */
  default Tensor withoutPadding(int rank, Tensor saved) {
    List<Portion> portions = portions(rank);
    List<Packed.Span> spans = new ArrayList<>();
    for (int from = 0, to; from < portions.size(); from = to) {
      long start = portions.get(from).start();
      long end = start;
      for (to = from; to < portions.size() && portions.get(to).start() == end; to++) {
        end += portions.get(to).elements();
      }
      spans.add(new Packed.Span(saved, start, start, end - start));
    }
    return new Tensor(saved.name(), saved.dtype(), saved.shape(), saved.role(), new Packed(spans));
  }
}
