package dev.zdoctor.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.zdoctor.support.Launcher;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs where there is an NVIDIA GPU, and the active Python environment has a torch with CUDA. */
class GpuIT {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"fp32, z3-llama", "bf16, z3-llama-bf16", "fp16, z3-llama-fp16"})
  void cudaGivesTheCpusBytes(String dtype, String expected) throws Exception {
    assumeTrue(
        Files.exists(Path.of("/dev/nvidiactl"))
            && TorchSearch.find(null, System.getenv())
                .filter(torch -> torch.has("torch_cuda"))
                .isPresent());
    Zdoctor run =
        new Launcher(folder)
            .json(
                "consolidate",
                Samples.path("z3-llama").toAbsolutePath(),
                "out",
                "--device",
                "cuda",
                "--dtype",
                dtype)
            .succeeds();
    assertThat(run.report().path("engine").asText()).endsWith("cuda:0");
    assertThat(Safetensors.read(folder.resolve("out")))
        .isEqualTo(Safetensors.read(Samples.expected(expected)));
  }
}
