package dev.zdoctor.format;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.io.Disk;
import dev.zdoctor.support.Samples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The samples have no extensions, so only their bytes can tell. */
class FileContentsTest {
  @TempDir Path folder;

  static Stream<Path> withTensors() {
    return Stream.concat(
        Disk.list(Samples.path("contents/tensors")).stream(),
        Stream.of(Samples.expected("z3-llama")));
  }

  static Stream<Path> without() {
    return Stream.concat(
        Disk.list(Samples.path("contents/none")).stream(),
        Stream.of("training_args.bin", "scheduler.pt", "trainer_state.json")
            .map(Samples.path("z3-trainer-run/checkpoint-2")::resolve));
  }

  @ParameterizedTest
  @MethodSource("withTensors")
  void tensorsAreFoundInAnyForm(Path file) {
    assertThat(FileContents.of(file).mayHoldTensors()).isTrue();
  }

  @ParameterizedTest
  @MethodSource("without")
  void stateAndTextAreNoTensors(Path file) {
    assertThat(FileContents.of(file).mayHoldTensors()).isFalse();
  }

  @ParameterizedTest
  @MethodSource("withTensors")
  void aFileThatIsCutShortMayStillHoldThem(Path file) throws IOException {
    Path cut = Samples.copy(file, folder.resolve("cut"));
    Samples.cut(cut, Files.size(cut) / 2);
    assertThat(FileContents.of(cut).mayHoldTensors()).isTrue();
  }

  @Test
  void callsAreFoundInAPlainPickle() throws IOException {
    Path file = Files.writeString(folder.resolve("notes.txt"), "cos\nsystem\n(Vtrue\ntR.");
    assertThat(FileContents.of(file).calls()).containsExactly("os.system");
  }
}
