package dev.zdoctor.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.finding.Fault;
import dev.zdoctor.pickle.Pickle;
import dev.zdoctor.pickle.UnsafeGlobals;
import dev.zdoctor.pickle.Value;
import dev.zdoctor.support.Samples;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.lifecycle.AddLifecycleHook;
import net.jqwik.api.lifecycle.BeforeContainer;

@AddLifecycleHook(Campaign.class)
class PickleFuzzTest {
  private static final Path FILE = Path.of("fuzzed.pt");
  private static final List<Opcodes> PICKLES = new ArrayList<>();

  @BeforeContainer
  static void readSamples() throws IOException {
    for (String name :
        List.of(
            "torch/protocol-2.pt",
            "torch/protocol-5.pt",
            "z3-trainer-run/checkpoint-4/training_args.bin",
            "z3-trainer-run/checkpoint-4/rng_state_0.pth",
            "z3-odd-bf16/global_step2/zero_pp_rank_0_mp_rank_00_model_states.pt",
            "z3-odd-bf16/global_step2/bf16_zero_pp_rank_0_mp_rank_00_optim_states.pt")) {
      PICKLES.add(TorchBytes.pickle(Samples.path(name)));
    }
  }

  @Property(tries = 1000)
  void aPickleIsReadOrRefused(@ForAll Random random) {
    byte[] bytes = Damage.pick(PICKLES, random).mutated(random).bytes();
    for (int count = random.nextInt(3); count > 0 && bytes.length > 0; count--) {
      bytes = Damage.anywhere(bytes, random);
    }
    ByteBuffer buffer = ByteBuffer.wrap(bytes);
    try {
      Pickle pickle = Pickle.read(buffer, FILE);
      assertThat(bytes[buffer.position() - 1]).isEqualTo((byte) '.');
      assertThat(pickle.globals()).containsAll(UnsafeGlobals.among(pickle.globals()));
      walk(pickle.root(), 6);
    } catch (Fault fault) {
      Outcomes.requireNamed(fault, FILE);
    } catch (BufferUnderflowException endsEarly) {
      // Part of the contract: only the caller knows whether more bytes follow.
    }
  }

  private static void walk(Value value, int depth) {
    if (value.globalName().equals("Size")) {
      assertThat(value.asShape().elements()).isNotNegative();
    } else if (depth > 0 && value.isPresent()) {
      value.entries().values().forEach(inner -> walk(inner, depth - 1));
      value.items().forEach(inner -> walk(inner, depth - 1));
      List.of(value.arguments(), value.state(), value.persistentId())
          .forEach(inner -> walk(inner, depth - 1));
    }
  }
}
