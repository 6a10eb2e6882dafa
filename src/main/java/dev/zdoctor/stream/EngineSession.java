package dev.zdoctor.stream;

import dev.zdoctor.engine.Engines;
import dev.zdoctor.finding.Report;
import dev.zdoctor.io.Parallel;
import java.util.concurrent.CompletableFuture;

/** An engine that is starting or has started. */
public record EngineSession(Host host, CompletableFuture<Engines.Started> engine)
    implements AutoCloseable {

  /** Starts the engine in the background, so that it loads while metadata is read. */
  public static EngineSession open(Host host) {
    return new EngineSession(
        host,
        CompletableFuture.supplyAsync(
            () -> Engines.start(host.processor(), host.libtorch(), host.environment()),
            task -> new Thread(task).start()));
  }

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
