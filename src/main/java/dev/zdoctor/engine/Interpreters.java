package dev.zdoctor.engine;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Follows a {@code python} command through links and wrapper scripts, without running any. */
record Interpreters(Map<String, String> environment) {
  private static final int MOST_STEPS = 40;
  private static final Pattern OWN_FOLDER =
      Pattern.compile(
          "\\$\\(dirname (?:-- )?\"?(?:\\$0|\\$\\{BASH_SOURCE\\[0]}|\\$\\(readlink -f"
              + " \"?\\$0\"?\\))\"?\\)|\\$\\{0%/\\*}");
  private static final Pattern VARIABLE =
      Pattern.compile("\\$\\{(\\w+)}|\\$(\\w+)|(?<=^|[\\s=])~(?=/)");
  private static final Pattern ASSIGNMENT =
      Pattern.compile("(?:export\\s+)?(\\w+)=[\"']?([^\"']*)[\"']?");
  private static final Pattern WORD = Pattern.compile("(?:\"[^\"]*+\"|'[^']*+'|[^\\s\"';])++");
  private static final Pattern COMMAND = Pattern.compile("/.*/(?:python[\\d.]*|activate)");

  /** The first on the PATH. */
  Optional<Path> onPath() {
    return folders("PATH")
        .flatMap(bin -> Stream.of(bin.resolve("python3"), bin.resolve("python")))
        .filter(Files::isExecutable)
        .findFirst();
  }

  /** The entries of a variable such as PATH. */
  Stream<Path> folders(String variable) {
    return Pattern.compile(":")
        .splitAsStream(environment.getOrDefault(variable, ""))
        .filter(entry -> !entry.isEmpty())
        .map(Path::of);
  }

  /**
   * The command, and those that it leads to. Each may lie in the environment: a virtual one's own
   * {@code python} is a link out of it.
   */
  List<Path> chain(Path command) {
    List<Path> chain = new ArrayList<>(List.of(command.toAbsolutePath()));
    for (int step = 0; step < Math.min(chain.size(), MOST_STEPS); step++) {
      next(chain.get(step))
          .filter(Files::exists)
          .filter(next -> !chain.contains(next))
          .forEach(chain::add);
    }
    return chain;
  }

  private Stream<Path> next(Path command) {
    try {
      if (Files.isSymbolicLink(command)) {
        return Stream.of(command.resolveSibling(Files.readSymbolicLink(command)));
      }
    } catch (IOException e) {
      return Stream.empty();
    }
    String script = SmallFiles.text(command);
    if (!script.startsWith("#!")) {
      return Stream.empty();
    }
    return script.contains("PYENV_ROOT") && command.resolveSibling("").endsWith("shims")
        ? chosenByPyenv(command.resolveSibling("").resolveSibling(""))
        : namedIn(script, command.resolveSibling(""));
  }

  /** The interpreters that a shell script names, and the environments that it activates. */
  private Stream<Path> namedIn(String script, Path folder) {
    Map<String, String> variables = new HashMap<>(environment);
    List<Path> named = new ArrayList<>();
    for (String line :
        script.lines().map(String::strip).filter(each -> !each.startsWith("#")).toList()) {
      String expanded =
          VARIABLE
              .matcher(
                  OWN_FOLDER.matcher(line).replaceAll(Matcher.quoteReplacement(folder.toString())))
              .replaceAll(
                  match -> {
                    String name =
                        match.group().equals("~")
                            ? "HOME"
                            : match.group(match.group(1) == null ? 2 : 1);
                    return Matcher.quoteReplacement(variables.getOrDefault(name, match.group()));
                  });
      Matcher assignment = ASSIGNMENT.matcher(expanded);
      if (assignment.matches() && expanded.length() < 4096) {
        variables.put(assignment.group(1), assignment.group(2));
      }
      WORD.matcher(expanded)
          .results()
          .map(word -> word.group().replaceAll("[\"']", ""))
          .filter(COMMAND.asMatchPredicate())
          .forEach(word -> named.add(Path.of(word)));
    }
    return named.stream();
  }

  /** A version file may have come with a download, so it can only name what pyenv has installed. */
  private Stream<Path> chosenByPyenv(Path root) {
    Stream<Path> files =
        Stream.concat(
            Stream.iterate(Path.of("").toAbsolutePath(), Objects::nonNull, Path::getParent)
                .map(folder -> folder.resolve(".python-version")),
            Stream.of(root.resolve("version")));
    Path versions = root.resolve("versions");
    return Stream.concat(
            Stream.ofNullable(environment.get("PYENV_VERSION")), files.map(SmallFiles::text))
        .filter(choice -> !choice.isBlank())
        .limit(1)
        .flatMap(Pattern.compile("[:\\s]+")::splitAsStream)
        .flatMap(
            choice ->
                SmallFiles.names(versions)
                    .filter(name -> name.equals(choice) || name.startsWith(choice + ".")))
        .map(name -> versions.resolve(name).resolve("bin/python"));
  }
}
