package dev.zdoctor.tensor;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.zdoctor.io.Storage;
import dev.zdoctor.support.MemoryReader;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RecipeTest {
  private static final int ELEMENTS = 1 << 19;
  private static final Storage COUNTING =
      Storage.unchecked(Path.of("counting"), "all", 0, ELEMENTS * 4L);
  private static final MemoryReader READER = counting();

  /** Element i of the storage is i, so every value says where it came from. */
  private static MemoryReader counting() {
    ByteBuffer bytes = ByteBuffer.allocate(ELEMENTS * 4).order(LITTLE_ENDIAN);
    bytes.asIntBuffer().put(IntStream.range(0, ELEMENTS).toArray());
    return new MemoryReader(bytes);
  }

  private static Tensor view(long offset, Shape shape, Long... strides) {
    return new Tensor(
        "view",
        DType.I32,
        shape,
        Tensor.Role.BUFFER,
        Stored.view(COUNTING, DType.I32, offset, shape, List.of(strides)));
  }

  private static void assertEveryRange(Tensor tensor, int[] expected, Random random) {
    for (int trial = 0; trial < 20; trial++) {
      int first = trial == 0 ? 0 : random.nextInt(expected.length);
      int count = trial == 0 ? expected.length : random.nextInt(expected.length - first + 1);
      int[] actual = new int[count];
      ByteBuffer.wrap(READER.range(tensor, first, count))
          .order(LITTLE_ENDIAN)
          .asIntBuffer()
          .get(actual);
      assertThat(Arrays.mismatch(actual, Arrays.copyOfRange(expected, first, first + count)))
          .isEqualTo(-1);
    }
  }

  @Test
  void stridedViewsFillAnyRange() {
    Random random = new Random(1);
    for (int trial = 0; trial < 200; trial++) {
      int[] sizes = random.ints(3, 1, 9).toArray();
      int[] strides = random.ints(3, 0, trial % 2 == 0 ? 12 : 20_000).toArray();
      int[] expected =
          IntStream.range(0, sizes[0] * sizes[1] * sizes[2])
              .map(
                  index ->
                      5
                          + index / sizes[2] / sizes[1] * strides[0]
                          + index / sizes[2] % sizes[1] * strides[1]
                          + index % sizes[2] * strides[2])
              .toArray();
      assertEveryRange(
          view(
              5,
              Shape.of(sizes[0], sizes[1], sizes[2]),
              (long) strides[0],
              (long) strides[1],
              (long) strides[2]),
          expected,
          random);
    }
  }

  @Test
  void aLargeTransposedMatrixFillsAnyRange() {
    assertEveryRange(
        view(0, Shape.of(700, 500), 1L, 700L),
        IntStream.range(0, 350_000).map(index -> index / 500 + index % 500 * 700).toArray(),
        new Random(2));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void partsJoinBackAlongAnyDimension(int dimension) {
    Shape shape = Shape.of(7, 7, 7);
    long stride = shape.elementsFrom(dimension + 1);
    List<Tensor> parts =
        List.of(
            view(0, shape.with(dimension, 2), 49L, 7L, 1L),
            view(0, shape.with(dimension, 0), 49L, 7L, 1L),
            view(2 * stride, shape.with(dimension, 4), 49L, 7L, 1L),
            view(6 * stride, shape.with(dimension, 1), 49L, 7L, 1L));
    assertEveryRange(
        Joined.of("joined", dimension, parts), IntStream.range(0, 343).toArray(), new Random(3));
  }

  @Test
  void aViewCannotLeaveItsStorage() {
    assertThatThrownBy(() -> view(ELEMENTS - 1, Shape.of(2), 1L))
        .hasMessageContaining("past the end");
    assertThatThrownBy(() -> view(9, Shape.of(2), -1L)).hasMessageContaining("past the end");
    assertThatThrownBy(() -> view(0, Shape.of(3), Long.MAX_VALUE))
        .hasMessageContaining("past the end");
  }
}
