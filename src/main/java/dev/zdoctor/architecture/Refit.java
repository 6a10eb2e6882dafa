package dev.zdoctor.architecture;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.finding.Limits;
import dev.zdoctor.io.JsonValue;
import dev.zdoctor.io.Numeral;
import dev.zdoctor.tensor.Tensor;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Changes a config so that it describes weights that have another head or vocabulary. */
public final class Refit {
  private static final Pattern LABELS =
      Pattern.compile("(score|classifier|(classifier|classification_head)\\.out_proj)\\.weight");
  private static final Pattern TOKENS =
      Pattern.compile("(.*\\.)?(embed_tokens|wte|word_embeddings|tok_embeddings)\\.weight");
  private static final int MOST_LABELS = 1_000_000;

  private Refit() {}

  /** For the type's class whose name has this ending, with as many labels as the head has rows. */
  public static Optional<ModelConfig> toClass(
      ModelConfig config, String ending, List<Tensor> tensors) {
    Optional<String> name =
        Architecture.of(config)
            .filter(Architecture::isStock)
            .map(
                known ->
                    known.classes().stream()
                        .filter(other -> other.endsWith(ending))
                        .min(Comparator.comparingInt(String::length)))
            .orElseGet(
                () ->
                    config.classes().stream()
                        .findFirst()
                        .map(
                            own ->
                                own.replaceFirst("(For[A-Z]\\w*|(LMHead)?Model)$", "") + ending));
    return name.map(
        found -> {
          ModelConfig named =
              config.classes().equals(List.of(found))
                  ? config
                  : config.with("architectures", List.of(found));
          return tensors.stream()
              .filter(
                  tensor -> LABELS.matcher(tensor.name()).matches() && tensor.shape().rank() == 2)
              .findFirst()
              .map(head -> withLabels(named, head.shape().get(0)))
              .orElse(named);
        });
  }

  /**
   * A class that has exactly these tensors, as for a critic beside the policy that the config
   * describes.
   */
  public static Optional<ModelConfig> toAnyClass(
      ModelConfig config, List<Tensor> tensors, boolean partial) {
    return Stream.of("ForSequenceClassification", "ForTokenClassification", "Model")
        .flatMap(ending -> toClass(config, ending, tensors).stream())
        .filter(
            other ->
                match(other, tensors)
                    .filter(found -> found.faults() == (partial ? found.missing().size() : 0))
                    .isPresent())
        .findFirst();
  }

  /** With as many tokens as the embedding has rows, unless those are still the base's. */
  public static ModelConfig toVocabulary(
      ModelConfig config, List<Tensor> tensors, List<Tensor> base) {
    Optional<Long> rows = rows(config, tensors);
    JsonValue values = new JsonValue(config.values());
    boolean nested = values.get("text_config").isObject();
    String field =
        Architecture.of(config)
            .flatMap(Architecture::likeliest)
            .flatMap(Blueprint::tokens)
            .map(slot -> slot.sizes().get(0))
            .filter(Size::verbatim)
            .map(size -> size.fields().get(0))
            .orElse(nested ? "text_config.vocab_size" : "vocab_size");
    OptionalLong stated =
        (field.contains(".") ? values.get("text_config") : values).get("vocab_size").whole();
    if (rows.isEmpty()
        || rows.equals(rows(config, base))
        || stated.equals(OptionalLong.of(rows.get()))
        || (stated.isEmpty()
            && values.find("vocab_size").stream()
                .anyMatch(size -> size.whole().equals(OptionalLong.of(rows.get()))))) {
      return config;
    }
    Numeral count = new Numeral(rows.get().toString());
    ModelConfig changed = config.with(field, count);
    return values.get("vocab_size").value() == null ? changed : changed.with("vocab_size", count);
  }

  /**
   * The tensors that one config has a place for and the other has not, such as a language model's
   * head.
   */
  public static Set<String> displaced(List<Tensor> tensors, ModelConfig before, ModelConfig after) {
    Optional<Match> now = match(after, tensors);
    if (now.isEmpty()) {
      return Set.of("lm_head.weight");
    }
    Set<String> names = new HashSet<>();
    match(before, tensors)
        .ifPresent(old -> old.filled().forEach(filled -> names.add(filled.tensor().name())));
    now.get().filled().forEach(filled -> names.remove(filled.tensor().name()));
    return names;
  }

  /** The names that the config's class has no place for. */
  public static Set<String> surplus(List<Tensor> tensors, ModelConfig config) {
    return match(config, tensors).stream()
        .flatMap(found -> found.surplus().stream())
        .map(Tensor::name)
        .collect(Collectors.toSet());
  }

  private static Optional<Long> rows(ModelConfig config, List<Tensor> tensors) {
    List<Tensor> embeddings =
        match(config, tensors)
            .map(
                found ->
                    found.filled().stream()
                        .filter(
                            filled ->
                                found
                                    .blueprint()
                                    .tokens()
                                    .filter(filled.slot()::equals)
                                    .isPresent())
                        .map(Match.Filled::tensor)
                        .toList())
            .orElseGet(
                () ->
                    tensors.stream()
                        .filter(tensor -> TOKENS.matcher(tensor.name()).matches())
                        .toList());
    return Optional.of(embeddings)
        .filter(found -> found.size() == 1 && found.get(0).shape().rank() == 2)
        .map(found -> found.get(0).shape().get(0));
  }

  private static ModelConfig withLabels(ModelConfig config, long count) {
    JsonValue values = new JsonValue(config.values());
    long stated =
        values
            .get("num_labels")
            .whole()
            .orElse(values.get("id2label").isObject() ? values.get("id2label").fields().size() : 2);
    if (stated == count) {
      return config;
    }
    Limits.require(config.file(), count, "labels", MOST_LABELS);
    Map<String, Object> names = new LinkedHashMap<>();
    Map<String, Object> numbers = new LinkedHashMap<>();
    for (int label = 0; label < count; label++) {
      names.put(Integer.toString(label), "LABEL_" + label);
      numbers.put("LABEL_" + label, new Numeral(Integer.toString(label)));
    }
    ModelConfig changed = config.with("id2label", names).with("label2id", numbers);
    return values.get("num_labels").value() == null
        ? changed
        : changed.with("num_labels", new Numeral(Long.toString(count)));
  }

  private static Optional<Match> match(ModelConfig config, List<Tensor> tensors) {
    return Architecture.of(config)
        .filter(Architecture::isStock)
        .flatMap(known -> known.tryMatch(tensors));
  }
}
