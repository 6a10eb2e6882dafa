package dev.zdoctor.fuzz;

import dev.zdoctor.support.Samples;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.lifecycle.AddLifecycleHook;

@AddLifecycleHook(Campaign.class)
class SafetensorsFuzzTest implements AutoCloseable {
  private static final List<String> SAMPLES =
      List.of(
          "expected/torch.safetensors",
          "z3-lora/adapter_model.safetensors",
          "z3-lora-base/model.safetensors");

  private final Scratch scratch = Scratch.create();

  SafetensorsFuzzTest() throws IOException {}

  @Property(tries = 500)
  void aSafetensorsFileIsReadOrRefused(@ForAll Random random) throws IOException {
    byte[] sample = Files.readAllBytes(Samples.path(Damage.pick(SAMPLES, random)));
    Outcomes.requireReadOrRefused(
        Files.write(
            scratch.folder().resolve("fuzzed.safetensors"), Headers.mutated(sample, random)));
  }

  @Override
  public void close() {
    scratch.close();
  }
}
