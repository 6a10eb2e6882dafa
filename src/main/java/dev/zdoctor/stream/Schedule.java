package dev.zdoctor.stream;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Hands out the steps of jobs. Each thread has a job to itself while there are enough, since a file
 * system lets only one thread at a time write to a file.
 */
final class Schedule {
  private final Iterator<Supplier<Workers.Job>> pending;
  private final List<Begun> begun = new ArrayList<>();
  private int beingSetUp;
  private boolean stopped;

  private static final class Begun {
    final Workers.Job job;
    long position;
    int threads = 1;

    Begun(Workers.Job job) {
      this.job = job;
    }

    long leftForEach() {
      return (job.length() - position) / (threads + 1);
    }
  }

  Schedule(Iterator<Supplier<Workers.Job>> pending) {
    this.pending = pending;
  }

  /** Returns when no step is left to begin. */
  void work(Workers.Buffers buffers) {
    try {
      for (Begun own = next(); own != null; own = next()) {
        Workers.Job job = own.job;
        for (long start = step(own); start >= 0; start = step(own)) {
          job.action().run(start, (int) Math.min(job.step(), job.length() - start), buffers);
        }
      }
    } catch (RuntimeException | Error failure) {
      stop();
      throw failure;
    }
  }

  private @Nullable Begun next() {
    Supplier<Workers.Job> fresh = take();
    return fresh == null ? join() : begin(fresh.get());
  }

  private synchronized @Nullable Supplier<Workers.Job> take() {
    if (stopped || !pending.hasNext()) {
      return null;
    }
    beingSetUp++;
    return pending.next();
  }

  private synchronized Begun begin(Workers.Job job) {
    Begun own = new Begun(job);
    begun.add(own);
    beingSetUp--;
    notifyAll();
    return own;
  }

  private synchronized @Nullable Begun join() {
    try {
      while (beingSetUp > 0 && !stopped) {
        wait();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return null;
    }
    if (stopped || begun.isEmpty()) {
      return null;
    }
    Begun neediest = Collections.max(begun, Comparator.comparingLong(Begun::leftForEach));
    neediest.threads++;
    return neediest;
  }

  /** The start of the job's next step, or -1. */
  private synchronized long step(Begun own) {
    if (stopped || own.position >= own.job.length()) {
      begun.remove(own);
      return -1;
    }
    own.position += own.job.step();
    return own.position - own.job.step();
  }

  private synchronized void stop() {
    stopped = true;
    notifyAll();
  }
}
