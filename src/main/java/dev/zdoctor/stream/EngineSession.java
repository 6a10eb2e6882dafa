package dev.zdoctor.stream;

import dev.zdoctor.engine.Engines;
import dev.zdoctor.finding.Report;
import dev.zdoctor.io.Parallel;
import java.util.concurrent.CompletableFuture;

/** An engine that is starting or has started. */
public record EngineSession(Host host, CompletableFuture<Engines.Started> engine)
    implements AutoCloseable {

  /** Waits for the engine, and notes in the report which one it is. */
  public Streamer streamer(Report.Builder report) {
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
