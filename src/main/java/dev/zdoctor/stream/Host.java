package dev.zdoctor.stream;

import dev.zdoctor.engine.Engines;
import dev.zdoctor.engine.Processor;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The machine that a command runs on, and how to use it. */
public record Host(
    Map<String, String> environment,
    Progress progress,
    Tuning tuning,
    Processor processor,
    @Nullable Path libtorch) {

  /** Starts the engine in the background, so that it loads while metadata is read. */
  public EngineSession open() {
    return new EngineSession(
        this,
        CompletableFuture.supplyAsync(
            () -> Engines.start(processor, libtorch, environment),
            task -> new Thread(task).start()));
  }
}
