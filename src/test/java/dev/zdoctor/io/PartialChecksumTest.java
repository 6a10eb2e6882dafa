package dev.zdoctor.io;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Random;
import java.util.zip.CRC32;
import org.junit.jupiter.api.Test;

class PartialChecksumTest {
  @Test
  void piecesInAnyOrderAndOverlapGiveTheCrcOfTheWhole() {
    Random random = new Random(4);
    for (int trial = 0; trial < 300; trial++) {
      byte[] bytes = new byte[1 + random.nextInt(5000)];
      random.nextBytes(bytes);
      PartialChecksum pieces = new PartialChecksum();
      for (int piece = random.nextInt(30); piece > 0; piece--) {
        int start = random.nextInt(bytes.length);
        pieces.add(
            start,
            Checksum.of(
                ByteBuffer.wrap(
                    bytes, start, random.nextInt(Math.min(400, bytes.length - start) + 1))));
      }
      pieces
          .gaps(bytes.length)
          .forEach(
              gap ->
                  pieces.add(
                      gap.start(),
                      Checksum.of(
                          ByteBuffer.wrap(
                              bytes, (int) gap.start(), (int) (gap.end() - gap.start())))));
      CRC32 whole = new CRC32();
      whole.update(bytes);
      assertThat(pieces.crc(bytes.length)).isEqualTo(whole.getValue());
    }
  }

  @Test
  void runsPastFourGibibytesCombine() {
    ByteBuffer zeros = ByteBuffer.allocateDirect(1 << 24);
    Checksum block = Checksum.of(zeros);
    Checksum tail = new Checksum(0, 0);
    CRC32 whole = new CRC32();
    whole.update(7);
    for (int count = 0; count < 257; count++) {
      whole.update(zeros.clear());
      tail = tail.followedBy(block);
    }
    assertThat(Checksum.of(ByteBuffer.wrap(new byte[] {7})).followedBy(tail).value())
        .isEqualTo(whole.getValue());
  }
}
