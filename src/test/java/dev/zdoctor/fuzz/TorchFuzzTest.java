package dev.zdoctor.fuzz;

import dev.zdoctor.support.Samples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.lifecycle.AddLifecycleHook;

@AddLifecycleHook(Campaign.class)
class TorchFuzzTest implements AutoCloseable {
  private static final List<String> SAMPLES =
      List.of(
          "torch/protocol-2.pt",
          "torch/protocol-5.pt",
          "torch/legacy.pt",
          "z3-opt-placeholders/pytorch_model.bin");

  private final Scratch scratch = Scratch.create();

  TorchFuzzTest() throws IOException {}

  @Property(tries = 500)
  void aTorchFileIsReadOrRefused(@ForAll Random random) throws IOException {
    Path sample = Samples.path(Damage.pick(SAMPLES, random));
    byte[] bytes = Files.readAllBytes(sample);
    byte[] mutated =
        switch (random.nextInt(6)) {
          case 0 -> Damage.anywhere(bytes, random);
          // A zip's directory is at its end.
          case 1 ->
              Damage.within(bytes, bytes.length - (100 << random.nextInt(5)), bytes.length, random);
          case 2 ->
              TorchBytes.withPickle(sample, pickle -> Damage.anywhere(pickle.bytes(), random));
          default -> TorchBytes.withPickle(sample, pickle -> pickle.mutated(random).bytes());
        };
    Outcomes.requireReadOrRefused(Files.write(scratch.folder().resolve("fuzzed.bin"), mutated));
  }

  @Override
  public void close() {
    scratch.close();
  }
}
