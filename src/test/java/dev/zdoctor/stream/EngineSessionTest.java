package dev.zdoctor.stream;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.zdoctor.engine.Processor;
import dev.zdoctor.finding.Report;
import dev.zdoctor.io.Storage;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Stored;
import dev.zdoctor.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The bundled engine has no twin to fall back on if memory runs out while it loads. */
class EngineSessionTest {
  private final OutOfMemoryError failure = new OutOfMemoryError();
  private final EngineSession session =
      new EngineSession(
          new Host(Map.of(), Progress.NONE, Tuning.withThreads(1), Processor.CPU, null),
          CompletableFuture.failedFuture(failure));

  @TempDir Path folder;

  private void scan(DType dtype) throws IOException {
    Path file = Files.write(folder.resolve("values"), new byte[dtype.bytes()]);
    Stored stored = Stored.contiguous(Storage.unchecked(file, "data", 0, dtype.bytes()), 0);
    try (Streamer streamer = session.streamer(Report.on(folder))) {
      streamer.scan(List.of(new Tensor("one", dtype, Shape.of(1), Tensor.Role.TRAINED, stored)));
    }
  }

  @Test
  void workThatNeedsTheEngineEndsWithItsFailure() {
    assertThatThrownBy(() -> scan(DType.F32)).isSameAs(failure);
  }

  @Test
  void workThatWasDoneWithoutItStands() {
    assertThatCode(() -> scan(DType.I32)).doesNotThrowAnyException();
  }
}
