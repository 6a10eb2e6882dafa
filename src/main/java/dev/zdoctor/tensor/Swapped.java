package dev.zdoctor.tensor;

import java.nio.ByteBuffer;

/** Another tensor's elements in another order. */
public record Swapped(Tensor source, Swap swap) implements Recipe {
  private static final int CHEAPER_THAN_A_READ = 2048;
  private static final int RUNS_AT_ONCE = 128;

  @Override
  public void fill(Tensor self, long first, ByteBuffer target, StorageReader reader) {
    int width = self.dtype().bytes();
    long end = first + target.limit() / width;
    long run = swap.run();
    long plane = swap.first() * swap.second() * run;
    for (long at = first, count; at < end; at += count) {
      boolean isPartOfARun = at % run != 0 || end - at < run;
      count =
          isPartOfARun
              ? Math.min(run - at % run, end - at)
              : Math.min(plane - at % plane, (end - at) / run * run);
      ByteBuffer part = target.slice((int) (at - first) * width, (int) count * width);
      if (count <= run) {
        source.fill(swap.origin(at), part, reader);
      } else {
        gather(at, part, (int) run * width, reader.scattering());
      }
    }
  }

  /** Runs that lie {@code swap.first()} apart are neighbours in the source, and take one read. */
  private void gather(long first, ByteBuffer target, int runBytes, StorageReader reader) {
    int runs = target.limit() / runBytes;
    int apart = (int) Math.min(swap.first(), runs);
    if (apart == runs && swap.second() * runBytes <= CHEAPER_THAN_A_READ) {
      pick(first, target, runBytes, reader);
      return;
    }
    ByteBuffer read =
        ByteBuffer.allocate((runs + apart - 1) / apart * runBytes).order(target.order());
    for (int start = 0; start < apart; start++) {
      int bytes = (runs - start + apart - 1) / apart * runBytes;
      source.fill(swap.origin(first + start * swap.run()), read.slice(0, bytes), reader);
      for (int from = 0, to = start * runBytes;
          from < bytes;
          from += runBytes, to += apart * runBytes) {
        switch (runBytes) {
          case Short.BYTES -> target.putShort(to, read.getShort(from));
          case Integer.BYTES -> target.putInt(to, read.getInt(from));
          default -> target.put(to, read.array(), from, runBytes);
        }
      }
    }
  }

  /**
   * Where each run would take a read of its own, and they lie close together, what is between is
   * read too.
   */
  private void pick(long first, ByteBuffer target, int runBytes, StorageReader reader) {
    int stride = (int) swap.second() * runBytes;
    ByteBuffer read = ByteBuffer.allocate(RUNS_AT_ONCE * stride);
    for (int done = 0, count; done < target.limit() / runBytes; done += count) {
      long cell = first / swap.run() + done;
      count =
          (int)
              Math.min(
                  Math.min(RUNS_AT_ONCE, target.limit() / runBytes - done),
                  swap.first() - cell % swap.first());
      source.fill(
          swap.origin(cell * swap.run()), read.slice(0, (count - 1) * stride + runBytes), reader);
      for (int run = 0; run < count; run++) {
        target.put((done + run) * runBytes, read.array(), run * stride, runBytes);
      }
    }
  }
}
