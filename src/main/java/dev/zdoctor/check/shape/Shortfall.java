package dev.zdoctor.check.shape;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.architecture.Unwrapped;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Source;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an export lacks of the shards that it was saved from, where no family describes the model.
 * transformers may have renamed or split tensors on saving, which only their sizes can show.
 *
 * @param prefix what the export has before every name of the shards, if anything
 * @param missing certainly not in the export
 * @param doubtful not in the export under these names, which also holds more than the shards
 * @param renamed not in the export under these names, which has as many values under others
 * @param outside beside the model that was exported, such as a value head
 */
public record Shortfall(
    String prefix,
    List<String> missing,
    List<String> doubtful,
    List<String> renamed,
    List<String> outside,
    List<String> reshaped) {

  private static final String HEAD = "lm_head.weight";

  /** Loaders make these anew, and some classes never save them. */
  private static final Pattern REBUILT =
      Pattern.compile(".*(coder\\.embed_positions\\.weight|num_batches_tracked|_extra_state)");

  public static Shortfall of(List<Tensor> export, Source shards, @Nullable ModelConfig config) {
    List<Tensor> exported = new Unwrapped(export).tensors();
    List<Tensor> saved = new Unwrapped(shards.tensors()).tensors();
    String prefix =
        prefixOnAll(exported, saved, shards.frozenExcluded() ? 1 : exported.size(), config);
    if (!prefix.isEmpty()) {
      return new Shortfall(prefix, names(saved), List.of(), List.of(), List.of(), List.of());
    }
    // A trainer's own module may hold the model, and more beside it.
    String container = surplusPrefix(saved, exported, exported.size() / 2 + 1);
    List<Tensor> outside =
        saved.stream().filter(tensor -> !tensor.name().startsWith(container)).toList();
    boolean contained =
        outside.stream().noneMatch(tensor -> tensor.name().startsWith("lm_head."))
            && Collections.disjoint(new HashSet<>(names(outside)), names(exported));
    ComparedModel ours = new ComparedModel(exported, config);
    ComparedModel theirs =
        new ComparedModel(
            contained
                ? saved.stream()
                    .filter(tensor -> tensor.name().startsWith(container))
                    .map(tensor -> tensor.named(tensor.name().substring(container.length())))
                    .toList()
                : saved,
            config);
    if (config != null) {
      ours.approach(theirs);
      theirs.approach(ours);
    }
    Shortfall shortfall = between(ours, theirs, config != null, contained ? outside : List.of());
    Tensor head = theirs.get(HEAD);
    // The class may tie the head whatever its text_config says, and the shards show that it did.
    return config != null
            && config.saysUntiedAtTop()
            && head != null
            && head.isAlias()
            && ours.get(HEAD) == null
            && ours.absentFrom(theirs).stream()
                .noneMatch(tensor -> tensor.shape().equals(head.shape()))
        ? new Shortfall(
            "",
            Stream.concat(shortfall.missing().stream(), Stream.of(HEAD)).toList(),
            shortfall.doubtful(),
            shortfall.renamed(),
            shortfall.outside(),
            shortfall.reshaped())
        : shortfall;
  }

  /** What every exported name starts with, where at least this many are the model's without it. */
  static String prefixOnAll(
      List<Tensor> export, List<Tensor> model, int fewest, @Nullable ModelConfig config) {
    List<Tensor> exported = new Unwrapped(export).tensors();
    String prefix = surplusPrefix(exported, model, fewest);
    // transformers 5 drops this level of a lone tower on loading, and restores it on saving.
    boolean restored =
        config != null
            && config.modelType().filter(type -> (type + ".").endsWith("_" + prefix)).isPresent()
            && prefix.matches("(vision|text)_model\\.");
    return !restored && exported.stream().allMatch(tensor -> tensor.name().startsWith(prefix))
        ? prefix
        : "";
  }

  private static Shortfall between(
      ComparedModel ours, ComparedModel theirs, boolean mayRename, List<Tensor> outside) {
    Set<String> keptPatterns = new HashSet<>();
    List<String> reshaped = new ArrayList<>();
    for (Tensor saved : theirs.tensors()) {
      Tensor exported = ours.get(saved.name());
      if (exported != null) {
        keptPatterns.add(Numbered.pattern(saved.name()));
        if (!saved.isPlaceholder() && !saved.shape().equals(exported.shape())) {
          reshaped.add(ours.fileName(exported));
        }
      }
    }
    List<Tensor> spare =
        ours.absentFrom(theirs).stream()
            .filter(
                tensor ->
                    !tensor.isAlias() && !tensor.name().matches(".*\\.(base_layer|lora_\\w+)\\..*"))
            .toList();
    Map<Shape, Long> spareShapes =
        spare.stream()
            .collect(Collectors.groupingBy(Tensor::shape, TreeMap::new, Collectors.counting()));
    long spareElements = elements(spare);
    List<Tensor> missing = new ArrayList<>();
    List<Tensor> alike = new ArrayList<>();
    List<Tensor> rest = new ArrayList<>();
    for (Tensor absent : theirs.absentFrom(ours)) {
      if (!isNeeded(absent)) {
        continue;
      }
      // A rename applies to every layer.
      if (!mayRename || keptPatterns.contains(Numbered.pattern(absent.name()))) {
        missing.add(absent);
      } else if (spareShapes.merge(absent.shape(), -1L, Long::sum) >= 0) {
        alike.add(absent);
        spareElements -= absent.elements();
      } else {
        rest.add(absent);
      }
    }
    long balance = spareElements - elements(rest);
    (balance < 0 ? missing : alike).addAll(rest);
    Function<List<Tensor>, List<String>> inFiles =
        tensors -> tensors.stream().map(theirs::fileName).distinct().toList();
    return new Shortfall(
        "",
        inFiles.apply(missing),
        balance > 0 ? inFiles.apply(alike) : List.of(),
        balance > 0 ? List.of() : inFiles.apply(alike),
        names(outside.stream().filter(Shortfall::isNeeded).toList()),
        reshaped);
  }

  private static boolean isNeeded(Tensor tensor) {
    return !tensor.isPlaceholder()
        && !tensor.isAlias()
        && (tensor.role() == Tensor.Role.TRAINED || !REBUILT.matcher(tensor.name()).matches());
  }

  /**
   * The prefix under which at least this many of the longer names are short ones, and more than
   * without it.
   */
  private static String surplusPrefix(List<Tensor> longer, List<Tensor> shorter, int fewest) {
    Set<String> known = new HashSet<>(names(shorter));
    Map<String, Integer> hits = new TreeMap<>(Map.of("", 0));
    for (String name : names(longer)) {
      int start = 0;
      do {
        if (known.contains(name.substring(start))) {
          hits.merge(name.substring(0, start), 1, Integer::sum);
        }
        start = name.indexOf('.', start) + 1;
      } while (start > 0);
    }
    Map.Entry<String, Integer> best =
        Collections.max(hits.entrySet(), Map.Entry.comparingByValue());
    return best.getValue() >= fewest ? best.getKey() : "";
  }

  private static long elements(List<Tensor> tensors) {
    return tensors.stream().mapToLong(Tensor::elements).sum();
  }

  private static List<String> names(List<Tensor> tensors) {
    return tensors.stream().map(Tensor::name).toList();
  }
}
