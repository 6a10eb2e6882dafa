package dev.zdoctor.stream;

import dev.zdoctor.format.Sink;
import dev.zdoctor.model.Parallel;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A fixed set of threads, each with buffers that it reuses. */
final class Workers {
  /** A chunk on huge pages reaches the disk as one request, not as a thousand scattered pages. */
  private static final int HUGE_PAGE = 2 << 20;

  private final List<Buffers> buffers;

  /** One thread's memory: a chunk, and blocks to read and convert in. */
  record Buffers(ByteBuffer chunk, List<ByteBuffer> blocks) {
    private static final int BLOCKS = 4;

    static Buffers around(ByteBuffer chunk, Tuning tuning) {
      return new Buffers(
          chunk,
          Stream.generate(() -> ByteBuffer.allocateDirect(tuning.blockBytes()))
              .limit(BLOCKS)
              .toList());
    }

    ByteBuffer block(int index, int bytes) {
      return blocks.get(index).slice(0, bytes);
    }
  }

  /** Work on a range, which is cut into steps that threads take in order. */
  record Job(long length, long step, Step action) {}

  interface Step {
    void run(long start, int length, Buffers buffers);
  }

  Workers(Tuning tuning) {
    int size = tuning.chunkBytes();
    int alignment = size >= HUGE_PAGE ? HUGE_PAGE : Sink.ALIGNMENT;
    ByteBuffer slab =
        ByteBuffer.allocateDirect(Math.multiplyExact(tuning.threads(), size) + alignment);
    int start = (alignment - slab.alignmentOffset(0, alignment)) % alignment;
    buffers =
        IntStream.range(0, tuning.threads())
            .mapToObj(thread -> Buffers.around(slab.slice(start + thread * size, size), tuning))
            .toList();
  }

  /** Returns when every thread has stopped. The first failure stops the others, and is thrown. */
  void run(List<Job> jobs) {
    Queue queue = new Queue(jobs.iterator());
    Parallel.map(
        buffers,
        buffers.size(),
        own -> {
          try {
            for (Consumer<Buffers> step = queue.next(); step != null; step = queue.next()) {
              step.accept(own);
            }
            return own;
          } finally {
            queue.stop();
          }
        });
  }

  private static final class Queue {
    private final Iterator<Job> jobs;
    private @Nullable Job job;
    private long position;
    private boolean stopped;

    Queue(Iterator<Job> jobs) {
      this.jobs = jobs;
    }

    synchronized @Nullable Consumer<Buffers> next() {
      while (!stopped && (job == null || position == job.length()) && jobs.hasNext()) {
        job = jobs.next();
        position = 0;
      }
      if (stopped || job == null || position == job.length()) {
        return null;
      }
      Step action = job.action();
      long start = position;
      int length = (int) Math.min(job.step(), job.length() - start);
      position += length;
      return own -> action.run(start, length, own);
    }

    synchronized void stop() {
      stopped = true;
    }
  }
}
