package dev.zdoctor.tensor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.architecture.Recorded;
import dev.zdoctor.io.Storage;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SwapTest {
  /** Every element is its own place in the storage. */
  private static final StorageReader COUNTING =
      new StorageReader() {
        @Override
        public void read(Storage storage, long position, ByteBuffer target) {
          for (long element = position / Integer.BYTES; target.hasRemaining(); element++) {
            target.putInt((int) element);
          }
        }

        @Override
        public void readScattered(Storage storage, long position, ByteBuffer target) {
          read(storage, position, target);
        }
      };

  @Test
  void anyRangeHasTheElementsThatNestedLoopsGive() {
    Random random = new Random(13);
    for (int round = 0; round < 2000; round++) {
      int[] sizes = random.ints(4, 1, 6).toArray();
      List<Integer> expected = new ArrayList<>();
      for (int plane = 0; plane < sizes[0]; plane++) {
        for (int second = 0; second < sizes[2]; second++) {
          for (int first = 0; first < sizes[1]; first++) {
            for (int inner = 0; inner < sizes[3]; inner++) {
              expected.add(((plane * sizes[1] + first) * sizes[2] + second) * sizes[3] + inner);
            }
          }
        }
      }
      Swap swap = new Swap(sizes[1], sizes[2], sizes[3]);
      Tensor swapped = swap.apply(Recorded.tensor("weight", expected.size()));
      int from = random.nextInt(expected.size());
      int to = from + 1 + random.nextInt(expected.size() - from);

      assertThat(read(swapped, from, to)).isEqualTo(expected.subList(from, to));
      assertThat(read(swap.inverse().apply(swapped), from, to))
          .isEqualTo(IntStream.range(from, to).boxed().toList());
    }
  }

  private static List<Integer> read(Tensor tensor, int from, int to) {
    ByteBuffer bytes = ByteBuffer.allocate((to - from) * Integer.BYTES);
    tensor.fill(from, bytes, COUNTING);
    return IntStream.range(0, to - from)
        .mapToObj(index -> bytes.getInt(index * Integer.BYTES))
        .toList();
  }
}
