package dev.zdoctor.stream;

/**
 * How work is cut up.
 *
 * @param chunkBytes the size of a write, a multiple of {@link Sink#ALIGNMENT}
 * @param blockBytes the size of a read, small enough that the checksum and the scan find it in the
 *     cache
 */
public record Tuning(int threads, int chunkBytes, int blockBytes) {
  private static final int MOST_THREADS = 16;

  /** Twice as many threads as cores, since each waits for the disk about half the time. */
  public static Tuning forThisMachine() {
    return withThreads(
        Math.min(Math.max(4, 2 * Runtime.getRuntime().availableProcessors()), MOST_THREADS));
  }

  public static Tuning withThreads(int threads) {
    return new Tuning(threads, 4 << 20, 512 << 10);
  }
}
