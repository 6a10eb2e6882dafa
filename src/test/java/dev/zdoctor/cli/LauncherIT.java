package dev.zdoctor.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.benchmark.MakeCheckpoint;
import dev.zdoctor.format.Disk;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs scripts/zdoctor as a user would. */
class LauncherIT {
  private static final Path LAUNCHER = Path.of("scripts/zdoctor").toAbsolutePath();

  @TempDir Path folder;

  private Process start(Map<String, String> environment, Object... command) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(Arrays.stream(command).map(String::valueOf).toList())
            .directory(folder.toFile())
            .redirectError(folder.resolve("stderr").toFile());
    builder.environment().putAll(environment);
    return builder.start();
  }

  private Zdoctor run(Map<String, String> environment, Object... command) throws Exception {
    Process process = start(environment, command);
    String out = new String(process.getInputStream().readAllBytes(), UTF_8);
    return new Zdoctor(process.waitFor(), out, Files.readString(folder.resolve("stderr")));
  }

  @BeforeEach
  void build() throws Exception {
    assertThat(run(Map.of(), LAUNCHER, "--version").out()).startsWith("zdoctor ");
  }

  @Test
  void worksThroughALinkWithAnInheritedPyTorchAndNoHome() throws Exception {
    Samples.copy("z3-llama", folder.resolve("my modèl"));
    Path link = Files.createSymbolicLink(folder.resolve("link"), LAUNCHER);
    Path home = Files.createDirectory(folder.resolve("home"));
    Zdoctor run =
        run(
                Map.of(
                    "PYTORCH_VERSION",
                    "2.1.0",
                    "PYTORCH_FLAVOR",
                    "cu121",
                    "LC_ALL",
                    "C",
                    "HOME",
                    home.toString(),
                    "ZDOCTOR_JAVA_OPTS",
                    "-Duser.home=" + home),
                link,
                "consolidate",
                "my modèl",
                "--json")
            .succeeds();
    assertThat(run.report().path("engine").asText()).startsWith("PyTorch");
    assertThat(run.err()).isEmpty();
    assertThat(home).isEmptyDirectory();
    assertThat(Safetensors.read(folder.resolve("my modèl/consolidated")))
        .isEqualTo(Safetensors.read(Samples.expected("z3-llama")));
  }

  @Test
  void withoutLibtorchTheTwinWritesTheSameBytes() throws Exception {
    Zdoctor run =
        run(
                Map.of("ZDOCTOR_JAVA_OPTS", "-Dzdoctor.libtorch=nowhere"),
                LAUNCHER,
                "consolidate",
                Samples.path("z3-llama").toAbsolutePath(),
                "out",
                "--dtype=fp16",
                "--json")
            .succeeds();
    assertThat(run.codes("info")).containsExactly("engine-fallback");
    assertThat(Safetensors.read(folder.resolve("out")))
        .isEqualTo(Safetensors.read(Samples.expected("z3-llama-fp16")));
  }

  @Test
  void checkDoesNotLoadTheEngine() throws Exception {
    run(
            Map.of("ZDOCTOR_JAVA_OPTS", "-Xlog:class+load:file=classes.log"),
            LAUNCHER,
            "check",
            Samples.path("z3-llama").toAbsolutePath(),
            "--json")
        .succeeds();
    assertThat(Files.readString(folder.resolve("classes.log")))
        .contains("dev.zdoctor.app")
        .doesNotContain("ai.djl");
  }

  @Test
  void aWriteThatFailsLeavesNothing() throws Exception {
    run(
            Map.of(),
            "bash",
            "-c",
            "ulimit -f 8; exec \"$@\"",
            "-",
            LAUNCHER,
            "consolidate",
            Samples.path("z3-llama").toAbsolutePath(),
            "out",
            "--json")
        .ends(2, "no-space");
    assertThat(folder.resolve("out")).doesNotExist();
  }

  @Test
  void anInterruptLeavesNoModel() throws Exception {
    MakeCheckpoint.main(new String[] {folder.resolve("ckpt").toString(), "256", "2", "2"});
    // Interpreted, and without libtorch, the run lasts long enough to be interrupted.
    Process process =
        start(
            Map.of("ZDOCTOR_JAVA_OPTS", "-Xint -Dzdoctor.libtorch=nowhere"),
            LAUNCHER,
            "consolidate",
            "ckpt",
            "out",
            "--dtype=fp16");
    while (process.isAlive()
        && Disk.list(folder.resolve("out")).stream()
            .noneMatch(staging -> Files.exists(staging.resolve("model.safetensors")))) {
      Thread.sleep(5);
    }
    process.destroy();
    assertThat(process.waitFor()).isEqualTo(128 + 15);
    assertThat(folder.resolve("out")).doesNotExist();
  }
}
