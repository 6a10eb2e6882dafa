package dev.zdoctor.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.zdoctor.format.OutputFormats;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.layout.Selection;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Output;
import dev.zdoctor.stream.Destination;
import dev.zdoctor.stream.Progress;
import dev.zdoctor.stream.Streamer;
import dev.zdoctor.stream.Tuning;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The code that CUDA runs, on DJL's CPU device. */
class DevicePathTest {
  @TempDir Path folder;

  private static Operations joiningOnTheDevice() {
    assertThat(Engines.startBundled().findings()).isEmpty();
    return new TorchOperations(Processor.CPU, "bundled", true);
  }

  @Test
  void passesTheSelfTest() {
    assertThatNoException().isThrownBy(() -> SelfTest.compare(joiningOnTheDevice()));
  }

  @ParameterizedTest
  @CsvSource({"F32, z3-llama", "BF16, z3-llama-bf16", "F16, z3-llama-fp16"})
  void joinsAndCastsToTheLiveEnginesBytes(DType dtype, String expected) {
    List<Output> outputs =
        Checkpoint.at(Samples.path("z3-llama"), Selection.DEFAULT).main().tensors().stream()
            .map(tensor -> new Output(tensor, dtype))
            .toList();
    Path file = folder.resolve("model.safetensors");
    try (Streamer streamer =
        new Streamer(joiningOnTheDevice(), Tuning.withThreads(2).forGpu(), Progress.NONE)) {
      streamer.write(
          List.of(
              new Destination(
                  file,
                  OutputFormats.DEFAULT,
                  OutputFormats.DEFAULT.image(outputs),
                  streamer::credit)));
      assertThat(streamer.verify(List.of())).isEmpty();
    }
    assertThat(Safetensors.read(file)).isEqualTo(Safetensors.read(Samples.expected(expected)));
  }

  @Test
  void theActivePythonsTorchIsFoundAndHeldToTheSelfTest() throws IOException {
    Path lib = Files.createDirectories(folder.resolve("lib/python3.12/site-packages/torch/lib"));
    Files.writeString(lib.resolveSibling("version.py"), "__version__ = '2.4.0+cu121'\n");
    Files.writeString(lib.resolve(System.mapLibraryName("torch")), "not a library");
    Map<String, String> environment = Map.of("VIRTUAL_ENV", folder.toString());
    Processor cuda = Processor.parse("cuda");
    assertThatThrownBy(() -> Engines.start(cuda, null, environment))
        .hasMessageContainingAll("2.4.0+cu121", "without CUDA");
    Files.writeString(lib.resolve(System.mapLibraryName("torch_cuda")), "not a library");
    assertThatThrownBy(() -> Engines.start(cuda, null, environment))
        .hasMessageContaining("failed the self-test")
        .isInstanceOfSatisfying(
            Fault.class,
            fault -> assertThat(fault.finding().fix()).contains("torch==2.7.1", "--libtorch"));
  }
}
