package dev.zdoctor.cli;

import dev.zdoctor.checkpoint.Invocation;
import dev.zdoctor.checkpoint.ModelFiles;
import dev.zdoctor.checkpoint.Selection;
import dev.zdoctor.finding.Words;
import dev.zdoctor.tensor.WeightCopy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.Spec;

/** The options that say where a checkpoint's parts are. */
final class SelectionOptions {
  /** The selection has the first five, and the rest only say how to print. */
  private static final Set<String> NOT_CARRIED =
      Set.of(
          "--tag",
          "--config",
          "--shards",
          "--weights",
          "--submodule",
          "--json",
          "--quiet",
          "--junit",
          "--debug");

  @Option(
      names = {"-t", "--tag"},
      paramLabel = "TAG",
      description = "The save to use, in place of the one that latest names.")
  @Nullable String tag;

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "The config.json or adapter_config.json, if it is not beside the weights.")
  @Nullable Path config;

  @Option(
      names = "--shards",
      paramLabel = "DIR",
      description = "Another folder that holds rank files. Repeatable.")
  List<Path> shards = new ArrayList<>();

  @Option(
      names = "--weights",
      paramLabel = "WHICH",
      description =
          "Where there are two copies: masters, or module for the 16-bit one. By default they must"
              + " agree.")
  WeightCopy weights = WeightCopy.AGREEING;

  @Option(
      names = "--submodule",
      paramLabel = "PREFIX",
      description = "The model to take, where a trainer held several, such as policy.")
  @Nullable String submodule;

  @Spec(Spec.Target.MIXEE)
  CommandSpec command;

  Selection selection() {
    Path file =
        config != null && Files.isDirectory(config) ? config.resolve(ModelFiles.CONFIG) : config;
    boolean ofAdapter = file != null && Words.name(file).startsWith("adapter_config");
    return new Selection(
        tag,
        ofAdapter ? null : file,
        ofAdapter ? file : null,
        submodule == null || submodule.endsWith(".") ? submodule : submodule + ".",
        List.copyOf(shards),
        weights,
        invocation());
  }

  private Invocation invocation() {
    ParseResult parsed = command.commandLine().getParseResult();
    Map<String, List<String>> options = new LinkedHashMap<>();
    for (OptionSpec option : parsed.matchedOptions()) {
      String name = option.longestName().replace('_', '-');
      List<String> values = option.originalStringValues();
      String value = option.arity().max() == 0 ? "" : values.get(values.size() - 1);
      options.put(
          name,
          value.isEmpty()
              ? List.of(name)
              : value.startsWith("-") ? List.of(name + "=" + value) : List.of(name, value));
    }
    options.keySet().removeAll(NOT_CARRIED);
    return new Invocation(
        command.name(),
        command.name().equals("consolidate")
            ? parsed.<@Nullable Path>matchedPositionalValue(1, null)
            : null,
        options);
  }
}
