package dev.zdoctor.io;

import java.nio.ByteBuffer;
import java.util.zip.CRC32;

/** The CRC-32 of a run of bytes. Runs that follow one another combine without their bytes. */
public record Checksum(long length, int crc) {
  private static final int POLYNOMIAL = 0xedb88320;

  /** x to the power of 8 times 2 to the index, with the coefficient of x^0 in the top bit. */
  private static final int[] BYTE_SHIFTS = byteShifts();

  /** Of what remains of the buffer, which is left as it is. */
  public static Checksum of(ByteBuffer bytes) {
    CRC32 crc = new CRC32();
    crc.update(bytes.duplicate());
    return new Checksum(bytes.remaining(), (int) crc.getValue());
  }

  public Checksum followedBy(Checksum next) {
    int shifted = crc;
    for (long bits = next.length; bits != 0; bits &= bits - 1) {
      shifted = multiply(shifted, BYTE_SHIFTS[Long.numberOfTrailingZeros(bits)]);
    }
    return new Checksum(length + next.length, shifted ^ next.crc);
  }

  public long value() {
    return Integer.toUnsignedLong(crc);
  }

  private static int[] byteShifts() {
    int[] shifts = new int[Long.SIZE];
    shifts[0] = Integer.MIN_VALUE >>> Byte.SIZE;
    for (int index = 1; index < shifts.length; index++) {
      shifts[index] = multiply(shifts[index - 1], shifts[index - 1]);
    }
    return shifts;
  }

  private static int multiply(int left, int right) {
    int product = 0;
    int term = right;
    for (int bits = left; bits != 0; bits <<= 1) {
      product ^= term & (bits >> 31);
      term = (term >>> 1) ^ (POLYNOMIAL & -(term & 1));
    }
    return product;
  }
}
