package dev.zdoctor.tensor;

import java.nio.ByteBuffer;

/** Another tensor's elements in another order. */
public record Swapped(Tensor source, Swap swap) implements Recipe {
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
}
