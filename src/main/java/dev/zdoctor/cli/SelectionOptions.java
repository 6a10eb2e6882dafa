package dev.zdoctor.cli;

import dev.zdoctor.layout.ModelFiles;
import dev.zdoctor.layout.Selection;
import dev.zdoctor.model.Weights;
import dev.zdoctor.model.Words;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say where a checkpoint's parts are. */
final class SelectionOptions {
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
          "Below stage 3: masters, or module for the 16-bit copy. By default the two must agree.")
  Weights weights = Weights.AGREEING;

  Selection selection() {
    Path file =
        config != null && Files.isDirectory(config) ? config.resolve(ModelFiles.CONFIG) : config;
    boolean ofAdapter = file != null && Words.name(file).startsWith("adapter_config");
    return new Selection(
        tag, ofAdapter ? null : file, ofAdapter ? file : null, List.copyOf(shards), weights);
  }
}
