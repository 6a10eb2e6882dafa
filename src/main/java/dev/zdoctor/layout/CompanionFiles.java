package dev.zdoctor.layout;

import dev.zdoctor.format.Disk;
import dev.zdoctor.model.Words;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The files beside the weights that a loader needs. Anything else, such as a training script, stays
 * behind.
 */
public final class CompanionFiles {
  private static final Pattern TOKENIZER =
      Pattern.compile(
          "tokenizer([._].*)?\\.json|tokenizer\\.model(\\.v\\d+)?|(special_tokens_map|added_tokens|vocab|tekken|normalizer|entity_vocab|target_vocab)\\.json"
              + "|(vocab|merges|dict)\\.txt|bpe\\.codes|[^.].*\\.(model|tiktoken|spm)");
  private static final Pattern CHAT_TEMPLATE =
      Pattern.compile("chat_template\\.(jinja|json)|additional_chat_templates");
  private static final List<Pattern> GROUPS =
      List.of(
          TOKENIZER,
          CHAT_TEMPLATE,
          Pattern.compile("generation_config\\.json"),
          Pattern.compile("(\\w+_)?(pre)?processor_config\\.json|qformer_tokenizer"));
  private static final Pattern TRAINING_STATE =
      Pattern.compile(
          "(training_args|scheduler|optimizer|scaler|rng_state|random_states|sampler)(_\\d+)?\\.\\w+");

  private CompanionFiles() {}

  /**
   * By their path in the output. Each group comes whole from the first folder that has any of it,
   * so two tokenizers never mix.
   */
  public static Map<String, Path> in(List<Path> folders, @Nullable Path config) {
    Map<String, Path> files = new TreeMap<>();
    for (Pattern group : GROUPS) {
      folders.stream()
          .map(folder -> matching(folder, group))
          .filter(found -> !found.isEmpty())
          .findFirst()
          .orElse(List.of())
          .forEach(path -> add(path, files));
    }
    List<Path> configs =
        Stream.concat(
                Stream.ofNullable(config),
                files.values().stream().filter(file -> Words.name(file).endsWith("_config.json")))
            .toList();
    RemoteCode.namedIn(configs, folders).forEach(module -> files.put(Words.name(module), module));
    return files;
  }

  public static boolean hasTokenizer(Path folder) {
    return !matching(folder, TOKENIZER).isEmpty();
  }

  static boolean isTrainingState(Path file) {
    return TRAINING_STATE.matcher(Words.name(file)).matches();
  }

  private static void add(Path path, Map<String, Path> files) {
    if (Files.isRegularFile(path)) {
      files.put(Words.name(path), path);
    }
    Disk.list(path).stream()
        .filter(
            file ->
                Files.isRegularFile(file) && Words.name(file).matches("[^.].*\\.(jinja|json|txt)"))
        .forEach(file -> files.put(Words.name(path) + "/" + Words.name(file), file));
  }

  private static List<Path> matching(Path folder, Pattern names) {
    return Disk.list(folder).stream()
        .filter(file -> names.matcher(Words.name(file)).matches())
        .toList();
  }
}
