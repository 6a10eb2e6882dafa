package dev.zdoctor.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A folder with libtorch's shared libraries. It is found by looking at files; no Python runs. */
record Libtorch(Path folder) {
  private static final Pattern VERSION = Pattern.compile("__version__\\s*=\\s*['\"]([\\w.+]+)");
  private static final List<String> LOAD_ORDER =
      List.of("c10", "torch_cpu", "c10_cuda", "torch_cuda", "torch");

  /**
   * In the folder itself, in an unpacked libtorch, in a torch package, or in a Python environment.
   */
  static Optional<Libtorch> under(Path root) {
    Stream<Path> packages =
        Stream.of("lib", "lib64", "local/lib")
            .map(root::resolve)
            .flatMap(Libtorch::pythonFolders)
            .flatMap(python -> Stream.of("site-packages", "dist-packages").map(python::resolve));
    return Stream.of(
            Stream.concat(packages, Stream.of(root)).map(site -> site.resolve("torch/lib")),
            Stream.of(root.resolve("lib"), root))
        .flatMap(Function.identity())
        .map(Libtorch::new)
        .filter(libtorch -> libtorch.has("torch"))
        .findFirst();
  }

  /** The torch that {@code python} would import. */
  static Optional<Libtorch> ofActivePython(Map<String, String> environment) {
    Function<String, Stream<Path>> folders =
        name ->
            Pattern.compile(":")
                .splitAsStream(environment.getOrDefault(name, ""))
                .filter(entry -> !entry.isEmpty())
                .map(Path::of);
    Stream<Path> interpreter =
        folders
            .apply("PATH")
            .filter(
                bin ->
                    Files.isExecutable(bin.resolve("python3"))
                        || Files.isExecutable(bin.resolve("python")))
            .limit(1)
            .map(bin -> bin.resolve("..").normalize());
    return Stream.of(
            folders.apply("PYTHONPATH"),
            folders.apply("VIRTUAL_ENV"),
            folders.apply("CONDA_PREFIX"),
            interpreter,
            folders.apply("HOME").map(home -> home.resolve(".local")))
        .flatMap(Function.identity())
        .flatMap(root -> under(root).stream())
        .findFirst();
  }

  boolean has(String library) {
    return Files.exists(file(library));
  }

  Path file(String library) {
    return folder.resolve(System.mapLibraryName(library)).toAbsolutePath();
  }

  /** DJL never looks, and would name the release that it was built for. */
  String version() {
    try {
      Matcher matcher =
          VERSION.matcher(Files.readString(folder.resolveSibling("version.py"), ISO_8859_1));
      return matcher.find() ? matcher.group(1) : "of an unknown release";
    } catch (IOException e) {
      return "of an unknown release";
    }
  }

  /** A conda environment has one beside the real libraries. */
  Optional<Path> ownCppRuntime() {
    try {
      return Optional.of(file("torch").toRealPath().resolveSibling("libstdc++.so.6"))
          .filter(Files::exists);
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /**
   * Only these: DJL would load every file in the folder, among them ones that need a Python
   * interpreter.
   */
  void load() {
    LOAD_ORDER.stream().filter(this::has).forEach(library -> System.load(file(library).toString()));
  }

  private static Stream<Path> pythonFolders(Path lib) {
    return Stream.ofNullable(lib.toFile().list())
        .flatMap(Arrays::stream)
        .filter(name -> name.startsWith("python3"))
        .sorted(Comparator.reverseOrder())
        .map(lib::resolve);
  }
}
