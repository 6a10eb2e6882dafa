package dev.zdoctor.deepspeed;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Words;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Joined;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * One optimizer group below stage 3. Its parameters lie end to end, and the whole is padded and cut
 * into equal partitions.
 *
 * @param index its place among the optimizer's groups
 * @param holders the optimizer files that have its partitions, in order
 */
record FlatGroup(int index, Map<String, Shape> shapes, List<OptimizerState> holders) {

  /** For files without {@code param_shapes}: the names in the order that the ranks record. */
  static Set<String> recordedNames(int index, List<OptimizerState> holders) {
    Set<String> names = new LinkedHashSet<>();
    holders.forEach(holder -> holder.pieces(index).forEach(piece -> names.add(piece.name())));
    return names;
  }

  /** How many elements of a partition are not padding. */
  long realElements(int partition) {
    long length = partitionLength();
    return Math.max(0, Math.min(length, elements() - partition * length));
  }

  /** Throws a fault if a partition is not what its place needs. */
  List<Tensor> masters() {
    requirePlaces();
    long length = partitionLength();
    long elements = elements();
    DType dtype = holders.get(0).masters().get(index).dtype();
    for (int rank = 0; rank < holders.size(); rank++) {
      // Releases differ in how much of the padding they trim.
      Tensor partition = holders.get(rank).masters().get(index);
      long needed = Math.max(0, Math.min(length, elements - rank * length));
      if (partition.elements() < needed
          || partition.elements() > length
          || partition.isPlaceholder()
          || partition.dtype() != dtype) {
        throw holders.get(rank).misfit(index, needed);
      }
    }
    Map<String, List<Tensor>> parts = new HashMap<>();
    List<List<OptimizerState.Piece>> pieces = cut(List.copyOf(shapes.keySet()));
    for (int rank = 0; rank < holders.size(); rank++) {
      Tensor partition = holders.get(rank).masters().get(index);
      for (OptimizerState.Piece piece : pieces.get(rank)) {
        parts
            .computeIfAbsent(piece.name(), unused -> new ArrayList<>())
            .add(partition.slice(piece.name(), piece.start(), Shape.of(piece.elements())));
      }
    }
    List<Tensor> masters = new ArrayList<>();
    shapes.forEach(
        (name, shape) -> {
          List<Tensor> own = parts.get(name);
          Tensor flat = own == null ? holders.get(0).masters().get(index) : Joined.of(name, 0, own);
          masters.add(flat.slice(name, 0, shape));
        });
    return masters;
  }

  /**
   * From 0.7.4 each rank records which pieces it holds, which shows its place whatever its name.
   * Under round robin the record describes the order from before the shuffle.
   */
  private void requirePlaces() {
    if (holders.stream().allMatch(holder -> holder.pieces(index).isEmpty())) {
      return;
    }
    List<String> names = List.copyOf(shapes.keySet());
    List<OptimizerState> plain = misplaced(names);
    List<OptimizerState> shuffled = plain.isEmpty() ? plain : misplaced(beforeRoundRobin(names));
    List<OptimizerState> strays = shuffled.size() < plain.size() ? shuffled : plain;
    if (!strays.isEmpty()) {
      List<Path> files = strays.stream().map(RankState::path).toList();
      throw new Fault(
          Finding.error(
                  Code.WRONG_RANK,
                  "The pieces of parameters in "
                      + Words.names(files)
                      + " are those of another rank or another model.",
                  Agreement.RESTORE_NAMES)
              .inFiles(files));
    }
  }

  private List<OptimizerState> misplaced(List<String> order) {
    List<List<OptimizerState.Piece>> expected = cut(order);
    return IntStream.range(0, holders.size())
        .filter(rank -> !holders.get(rank).pieces(index).equals(expected.get(rank)))
        .mapToObj(holders::get)
        .toList();
  }

  private List<String> beforeRoundRobin(List<String> names) {
    List<String> original = new ArrayList<>(names);
    int next = 0;
    for (int rank = 0; rank < holders.size(); rank++) {
      for (int place = rank; place < names.size(); place += holders.size()) {
        original.set(place, names.get(next++));
      }
    }
    return original;
  }

  /** Each rank's pieces, if the parameters lie in this order. */
  private List<List<OptimizerState.Piece>> cut(List<String> order) {
    long length = partitionLength();
    List<List<OptimizerState.Piece>> pieces = new ArrayList<>();
    holders.forEach(holder -> pieces.add(new ArrayList<>()));
    long position = 0;
    for (String name : order) {
      long end = position + requireNonNull(shapes.get(name)).elements();
      while (position < end) {
        long count = Math.min(end - position, length - position % length);
        pieces
            .get((int) (position / length))
            .add(new OptimizerState.Piece(name, position % length, count));
        position += count;
      }
    }
    return pieces;
  }

  private long elements() {
    return shapes.values().stream().mapToLong(Shape::elements).sum();
  }

  /** Always even, so that 16-bit partitions start on four bytes. */
  private long partitionLength() {
    long alignment = 2L * holders.size();
    return 2 * ((elements() + alignment - 1) / alignment);
  }
}
