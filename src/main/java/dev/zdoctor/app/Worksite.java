package dev.zdoctor.app;

import dev.zdoctor.engine.Engines;
import dev.zdoctor.model.Parallel;
import dev.zdoctor.model.Report;
import dev.zdoctor.stream.Streamer;
import java.util.concurrent.CompletableFuture;

/** An engine that is starting or has started. */
record Worksite(Host host, CompletableFuture<Engines.Started> engine) implements AutoCloseable {

  /** Waits for the engine, and notes in the report which one it is. */
  Streamer streamer(Report.Builder report) {
    Engines.Started started = Parallel.await(engine);
    report.addAll(started.findings()).fact("engine", started.operations().description());
    return new Streamer(started.operations(), host.tuning(), host.progress());
  }

  /** The JVM can crash if it exits while libtorch is half loaded. */
  @Override
  public void close() {
    engine.handle((started, failure) -> true).join();
  }
}
