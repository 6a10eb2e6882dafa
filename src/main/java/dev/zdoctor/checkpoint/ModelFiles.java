package dev.zdoctor.checkpoint;

import dev.zdoctor.finding.Words;
import dev.zdoctor.format.WeightsIndex;
import dev.zdoctor.io.Disk;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The names under which transformers and PEFT keep weights. */
public final class ModelFiles {
  public static final String CONFIG = "config.json";
  public static final String ADAPTER_CONFIG = "adapter_config.json";

  /** What LLaVA's code trained beside an adapter. */
  public static final String ADAPTER_SIDE_FILE = "non_lora_trainables.bin";

  /** What {@code from_pretrained} looks for; the first that is there wins. */
  public static final List<String> MODEL_ENTRIES =
      List.of(
          "model.safetensors",
          "model.safetensors.index.json",
          "pytorch_model.bin",
          "pytorch_model.bin.index.json");

  public static final List<String> ADAPTER_ENTRIES =
      List.of("adapter_model.safetensors", "adapter_model.bin");

  private static final Pattern SHARD =
      Pattern.compile("(model|pytorch_model)-\\d{5,}-of-\\d{5,}(\\.safetensors|\\.bin)");
  private static final Pattern WEIGHTS =
      Pattern.compile(".*\\.(safetensors|bin|pt|pth|ckpt)(\\.index\\.json)?");

  private ModelFiles() {}

  /** The index that a file with a shard's name belongs to. */
  public static Optional<Path> indexOf(Path file) {
    Matcher matcher = SHARD.matcher(Words.name(file));
    return matcher.matches()
        ? Optional.of(
            file.resolveSibling(matcher.group(1) + matcher.group(2) + WeightsIndex.SUFFIX))
        : Optional.empty();
  }

  public static boolean mayHoldWeights(Path file) {
    return WEIGHTS.matcher(Words.name(file)).matches();
  }

  /**
   * A folder's weight files in an order that is safe to take them away in: the files that a loader
   * opens go first, and the winner last of those, so that no hidden or half model ever loads.
   */
  public static List<Path> weightsIn(Path folder) {
    List<String> entries = new ArrayList<>(MODEL_ENTRIES);
    entries.addAll(ADAPTER_ENTRIES);
    Collections.reverse(entries);
    return Stream.concat(
            entries.stream().map(folder::resolve),
            Disk.list(folder).stream().filter(file -> indexOf(file).isPresent()))
        .filter(ModelFiles::isFile)
        .toList();
  }

  /** The files in a folder that a loader opens first. */
  public static List<Path> entriesIn(Path folder) {
    return Stream.concat(ADAPTER_ENTRIES.stream(), MODEL_ENTRIES.stream())
        .map(folder::resolve)
        .filter(ModelFiles::isFile)
        .toList();
  }

  /** Whether loaders look for a file of this name, or reach it through an index. */
  public static boolean isLoaded(Path file) {
    return MODEL_ENTRIES.contains(Words.name(file))
        || ADAPTER_ENTRIES.contains(Words.name(file))
        || indexOf(file).isPresent();
  }

  public static List<Path> modelIn(Path folder) {
    return weightsIn(folder).stream()
        .filter(file -> !ADAPTER_ENTRIES.contains(Words.name(file)))
        .toList();
  }

  /** True for a link to nothing too, which is a fault to report. Loaders pass over a folder. */
  public static boolean isFile(Path path) {
    return Disk.exists(path) && !Files.isDirectory(path);
  }
}
