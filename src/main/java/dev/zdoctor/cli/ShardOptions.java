package dev.zdoctor.cli;

import dev.zdoctor.checkpoint.Invocation;
import dev.zdoctor.checkpoint.Selection;
import dev.zdoctor.tensor.WeightCopy;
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

/** The options that say where a checkpoint's shards are. */
class ShardOptions {
  /**
   * The selection has the first five, the next chose the path, and the rest only say how to print.
   */
  private static final Set<String> NOT_CARRIED =
      Set.of(
          "--tag",
          "--config",
          "--shards",
          "--weights",
          "--submodule",
          "--best",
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
      names = "--shards",
      order = OptionLists.RARE,
      paramLabel = "DIR",
      description = "Another folder that holds rank files. Repeatable.")
  List<Path> shards = new ArrayList<>();

  @Spec(Spec.Target.MIXEE)
  CommandSpec command;

  Selection selection() {
    return new Selection(
        tag, null, null, null, List.copyOf(shards), WeightCopy.AGREEING, invocation());
  }

  Invocation invocation() {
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
        Set.of("consolidate", "reshard").contains(command.name())
            ? parsed.<@Nullable Path>matchedPositionalValue(1, null)
            : null,
        options);
  }
}
