package dev.zdoctor.stream;

import dev.zdoctor.engine.Operations;
import dev.zdoctor.format.Sink;
import dev.zdoctor.io.Parallel;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A fixed set of threads, each with buffers that it reuses. */
final class Workers {
  /** A chunk on huge pages reaches the disk as one request, not as a thousand scattered pages. */
  private static final int HUGE_PAGE = 2 << 20;

  private static final int LARGEST_SLAB = 1 << 30;

  private final List<Buffers> buffers;

  /** One thread's memory: a chunk to write, and the batches that it is made from. */
  record Buffers(ByteBuffer chunk, Stage stage) {}

  /** Work on a range, which is cut into steps that threads take in order. */
  record Job(long length, long step, Step action) {}

  interface Step {
    void run(long start, int length, Buffers buffers);
  }

  /** Takes whether the engine has its own memory, and so downloads more than a chunk. */
  Workers(Tuning tuning, boolean forDevice) {
    int size =
        tuning.chunkBytes() + (forDevice ? Math.max(Sink.ALIGNMENT, Operations.SPARE_BYTES) : 0);
    int alignment = size >= HUGE_PAGE ? HUGE_PAGE : Sink.ALIGNMENT;
    buffers = new ArrayList<>();
    while (buffers.size() < tuning.threads()) {
      int chunks = Math.min(tuning.threads() - buffers.size(), Math.max(1, LARGEST_SLAB / size));
      ByteBuffer slab = ByteBuffer.allocateDirect(chunks * size + alignment);
      int start = (alignment - slab.alignmentOffset(0, alignment)) % alignment;
      for (int chunk = 0; chunk < chunks; chunk++) {
        buffers.add(new Buffers(slab.slice(start + chunk * size, size), new Stage(forDevice)));
      }
    }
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
