package dev.zdoctor.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** Runs commands in a folder, with scripts/zdoctor on the PATH. */
public record Launcher(Path folder) {
  public static final Path SCRIPT = Path.of("scripts/zdoctor").toAbsolutePath();

  public Process start(Map<String, String> environment, Object... command) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(Arrays.stream(command).map(String::valueOf).toList())
            .directory(folder.toFile())
            .redirectError(folder.resolve("stderr").toFile());
    builder
        .environment()
        .merge("PATH", SCRIPT.getParent().toString(), (path, scripts) -> scripts + ":" + path);
    builder.environment().remove("GITHUB_ACTIONS");
    builder.environment().putAll(environment);
    return builder.start();
  }

  public Zdoctor run(Map<String, String> environment, Object... command)
      throws IOException, InterruptedException {
    Process process = start(environment, command);
    String out = new String(process.getInputStream().readAllBytes(), UTF_8);
    return new Zdoctor(process.waitFor(), out, Files.readString(folder.resolve("stderr")));
  }

  public Zdoctor json(Object... arguments) throws IOException, InterruptedException {
    return run(
        Map.of(),
        Stream.of(Stream.of(SCRIPT), Stream.of(arguments), Stream.of("--json"))
            .flatMap(Function.identity())
            .toArray());
  }
}
