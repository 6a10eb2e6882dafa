package dev.zdoctor.pickle;

import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Limits;
import java.nio.file.Path;

/**
 * How much more may be read out of one pickle, in about the bytes that it would take unshared. The
 * memo repeats a value of any size for two bytes, so the pickle's own size bounds no walk over it.
 */
final class Budget {
  private static final long FREE_BYTES = 4_000_000;

  final Path file;
  private long left;

  Budget(Path file, long pickleBytes) {
    this.file = file;
    this.left = FREE_BYTES + Limits.PICKLE_EXPANSION * pickleBytes;
  }

  void spend(long bytes) {
    left -= bytes;
    if (left < 0) {
      throw Fault.limit(
          file, "times its own size that a pickle may repeat itself to", Limits.PICKLE_EXPANSION);
    }
  }
}
