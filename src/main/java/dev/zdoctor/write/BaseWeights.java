package dev.zdoctor.write;

import dev.zdoctor.architecture.CanonicalNames;
import dev.zdoctor.architecture.LoaderNames;
import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.tensor.Joined;
import dev.zdoctor.tensor.Recipe;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A checkpoint's tensors, completed from the model that training started from. Its own always win.
 *
 * @param taken the names that got their values from the base
 * @param witnesses frozen tensors that both have, each the checkpoint's and then the base's
 * @param related whether the base has any of the checkpoint's names
 */
public record BaseWeights(
    List<Tensor> tensors, Set<String> taken, List<List<Tensor>> witnesses, boolean related) {

  /** With {@code addAbsent}, the base also supplies what the checkpoint does not even name. */
  public static BaseWeights fill(
      List<Tensor> own, List<Tensor> base, @Nullable ModelConfig config, boolean addAbsent) {
    Map<String, List<Tensor>> baseParts = CanonicalNames.of(base, config);
    Map<String, Tensor> offered = new HashMap<>();
    baseParts
        .values()
        .forEach(
            parts ->
                parts.forEach(part -> offered.put(part.name(), part.inRole(Tensor.Role.FROZEN))));
    Map<String, List<Tensor>> ownParts = CanonicalNames.of(own, config);
    Set<String> covered =
        ownParts.values().stream()
            .flatMap(List::stream)
            .map(Tensor::name)
            .collect(Collectors.toSet());

    Map<String, Tensor> byCanonical = new LinkedHashMap<>();
    Set<String> taken = new LinkedHashSet<>();
    List<List<Tensor>> witnesses = new ArrayList<>();
    for (Tensor tensor : own) {
      List<Tensor> parts = ownParts.getOrDefault(tensor.name(), List.of(tensor));
      Optional<Tensor> counterpart = counterpart(tensor, parts, offered);
      if (tensor.isPlaceholder() && counterpart.isPresent()) {
        taken.add(tensor.name());
      } else if (tensor.role() == Tensor.Role.FROZEN && !tensor.isAlias()) {
        counterpart
            .filter(other -> other.shape().equals(tensor.shape()))
            .ifPresent(other -> witnesses.add(List.of(tensor, other)));
      }
      byCanonical.put(
          parts.get(0).name(), tensor.isPlaceholder() ? counterpart.orElse(tensor) : tensor);
    }
    List<Tensor> absent = addAbsent ? unknownTo(covered, base, baseParts) : List.of();
    // As many values under other names are the trained ones, which the base must not hide.
    long renamed = values(unknownTo(offered.keySet(), own, ownParts));
    for (Tensor tensor :
        renamed > 0 && renamed == values(absent) && !LoaderNames.knows(own, config)
            ? List.<Tensor>of()
            : absent) {
      byCanonical.put(
          baseParts.getOrDefault(tensor.name(), List.of(tensor)).get(0).name(),
          tensor.inRole(Tensor.Role.FROZEN));
      taken.add(tensor.name());
    }
    tieAsTheFamilyDoes(byCanonical, taken, config);
    return new BaseWeights(
        List.copyOf(byCanonical.values()),
        taken,
        witnesses,
        covered.stream().anyMatch(offered::containsKey)
            || own.stream().map(Tensor::name).anyMatch(taken::contains));
  }

  private static List<Tensor> unknownTo(
      Set<String> names, List<Tensor> tensors, Map<String, List<Tensor>> parts) {
    return tensors.stream()
        .filter(
            tensor ->
                parts.getOrDefault(tensor.name(), List.of(tensor)).stream()
                    .map(Tensor::name)
                    .noneMatch(names::contains))
        .toList();
  }

  private static long values(List<Tensor> tensors) {
    return tensors.stream()
        .filter(tensor -> !tensor.isAlias() && !tensor.isPlaceholder())
        .mapToLong(Tensor::elements)
        .sum();
  }

  /** Fused experts are the base's single ones end to end. */
  private static Optional<Tensor> counterpart(
      Tensor tensor, List<Tensor> parts, Map<String, Tensor> offered) {
    List<Tensor> found =
        parts.stream().flatMap(part -> Stream.ofNullable(offered.get(part.name()))).toList();
    if (parts.size() == 1 || found.size() < parts.size()) {
      return found.size() == parts.size()
          ? Optional.of(plain(found.get(0)).named(tensor.name()))
          : Optional.empty();
    }
    if (found.stream().anyMatch(part -> part.dtype() != found.get(0).dtype())
        || found.stream().mapToLong(Tensor::elements).sum() != tensor.elements()) {
      return Optional.empty();
    }
    List<Tensor> flat =
        found.stream().map(part -> part.slice(part.name(), 0, Shape.of(part.elements()))).toList();
    return Optional.of(Joined.of(tensor.name(), 0, flat).slice(tensor.name(), 0, tensor.shape()));
  }

  /** An export stores a tied weight under one name, or twice, and does not say that it was tied. */
  private static void tieAsTheFamilyDoes(
      Map<String, Tensor> byCanonical, Set<String> taken, @Nullable ModelConfig config) {
    CanonicalNames.ties(List.copyOf(byCanonical.values()), config)
        .forEach(
            (name, sourceName) -> {
              Tensor source = byCanonical.get(sourceName);
              Tensor alias = byCanonical.get(name);
              if (source != null
                  && !source.isPlaceholder()
                  && source.role() == Tensor.Role.FROZEN
                  && (alias == null || alias.isPlaceholder())) {
                byCanonical.put(name, source.aliasedAs(alias == null ? name : alias.name()));
                if (alias != null) {
                  taken.add(alias.name());
                }
              }
            });
  }

  private static Tensor plain(Tensor tensor) {
    return tensor.recipe() instanceof Recipe.Alias alias
        ? alias.original().inRole(tensor.role())
        : tensor;
  }
}
