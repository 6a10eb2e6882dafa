package dev.zdoctor.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.io.Disk;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.lifecycle.AddLifecycleHook;

/** Takes changed files through the layouts, the checks and the writer. */
@AddLifecycleHook(Campaign.class)
class CheckpointFuzzTest implements AutoCloseable {
  private static final List<String> WITH_CONFIGS =
      List.of(
          "z3-llama-gathered",
          "z3-frozen-tied",
          "z3-legacy-format",
          "z3-lora",
          "z3-lora-base",
          "z3-mixtral",
          "z3-opt-placeholders",
          "z3-odd-bf16");

  private final Scratch scratch = Scratch.create();
  private final List<Path> checkpoints = new ArrayList<>();

  CheckpointFuzzTest() throws IOException {
    Path saves = Files.createDirectory(scratch.folder().resolve("saves"));
    Samples.copyInto("layouts", saves);
    Samples.copyInto("lora", saves);
    Disk.list(saves).stream()
        .map(save -> save.resolve("ckpt"))
        .filter(Files::isDirectory)
        .forEach(checkpoints::add);
    for (String name : WITH_CONFIGS) {
      checkpoints.addAll(List.of(Samples.path(name), Samples.path(name)));
    }
  }

  @Property(tries = 50)
  void aCheckpointGivesAResultOrAFinding(@ForAll Random random) throws IOException {
    Path sample = Damage.pick(checkpoints, random);
    Path work = scratch.folder().resolve("work");
    Path checkpoint = Samples.copy(sample, work.resolve("ckpt"));
    try {
      boolean checksummed = mutate(checkpoint, random);
      Map<String, String> before = Samples.contents(checkpoint);
      Outcomes.coded("check", checkpoint, "--deep");
      Outcomes.coded("inspect", checkpoint, "--tensors");
      String option =
          checksummed
              ? "--dtype=fp32"
              : Damage.pick(
                  List.of(
                      "--dtype=fp32",
                      "--dtype=bf16",
                      "--format=bin",
                      "--merge-lora",
                      "--weights=masters",
                      "--weights=module"),
                  random);
      Path out = work.resolve("out");
      if (Outcomes.coded("consolidate", checkpoint, out, option).exit() == 0 && checksummed) {
        Path expected = scratch.folder().resolve("expected-" + checkpoints.indexOf(sample));
        if (!Files.exists(expected)) {
          Outcomes.coded("consolidate", sample, expected);
        }
        assertThat(Safetensors.read(out)).isEqualTo(Safetensors.read(expected));
      }
      assertThat(Samples.contents(checkpoint)).isEqualTo(before);
      assertThat(Disk.list(work)).isSubsetOf(checkpoint, out);
    } catch (RuntimeException | AssertionError e) {
      throw Scratch.failure(checkpoint, e);
    } finally {
      Samples.delete(work);
    }
  }

  /** Returns whether checksums cover the change, so that it must never alter a weight. */
  private static boolean mutate(Path checkpoint, Random random) throws IOException {
    List<Path> files;
    try (Stream<Path> paths = Files.walk(checkpoint)) {
      files =
          paths
              .filter(
                  path ->
                      path.toString().matches(".*(_states\\.pt.*|fp32\\.pt|\\.bin|\\.safetensors)"))
              .sorted()
              .toList();
    }
    String kind = Damage.pick(files, random).toString().contains("optim_") ? "optim_" : "model_s";
    Path file = Damage.pick(files, random);
    byte[] bytes = Files.readAllBytes(file);
    if (file.toString().endsWith(".safetensors")) {
      Files.write(file, Headers.mutated(bytes, random));
      return false;
    }
    if (random.nextInt(8) == 0) {
      Files.write(file, Damage.anywhere(bytes, random));
      return TorchBytes.isZip(bytes);
    }
    if (random.nextBoolean()) {
      UnaryOperator<Opcodes> substitution = TorchBytes.pickle(file).substitution(random);
      for (Path each : files) {
        if (!each.toString().endsWith(".safetensors")) {
          Files.write(
              each, TorchBytes.withPickle(each, pickle -> substitution.apply(pickle).bytes()));
        }
      }
      return false;
    }
    // One changed rank is mostly caught by the others, so often all of a kind change alike.
    List<Path> alike = files.stream().filter(each -> each.toString().contains(kind)).toList();
    long seed = random.nextLong();
    for (Path each : alike.isEmpty() || random.nextInt(3) == 0 ? List.of(file) : alike) {
      Files.write(
          each, TorchBytes.withPickle(each, pickle -> pickle.mutated(new Random(seed)).bytes()));
    }
    return false;
  }

  @Override
  public void close() {
    scratch.close();
  }
}
