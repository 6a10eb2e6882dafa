package dev.zdoctor.check.shape;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Coverage;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Words;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Holds tensors against those of another model, such as the one that training started from. */
final class ReferenceCheck {
  private static final String FIX =
      "Check that --reference names the model that was trained. If it does, save the weights again"
          + " from a sound checkpoint.";
  private static final List<String> OUTPUT_LAYERS = List.of("lm_head.weight", "embed_out.weight");

  private final List<Tensor> tensors;
  private final Scope scope;
  private final @Nullable ModelConfig config;
  private final ComparedModel ours;
  private final ComparedModel theirs;
  private final String addedPrefix;
  private final Set<String> emptyAnyway;
  private final Set<String> emptyInReference;
  private final Set<String> empty = new LinkedHashSet<>();
  private final List<String> unchecked = new ArrayList<>();
  private final List<Finding> findings = new ArrayList<>();

  ReferenceCheck(
      List<Tensor> tensors, List<Tensor> reference, @Nullable ModelConfig config, Scope scope) {
    this.tensors = tensors;
    this.scope = scope;
    this.config = config;
    this.ours = new ComparedModel(tensors, config);
    this.theirs = new ComparedModel(reference, config);
    // A reference without a head may be stored bare, and loaders add the base prefix to it.
    boolean isWhole =
        reference.stream()
            .anyMatch(tensor -> tensor.name().matches("(model|transformer|lm_head)\\..*"));
    this.addedPrefix =
        scope == Scope.EXPORT && isWhole && !ours.hasFamily()
            ? Shortfall.prefixOnAll(tensors, reference, tensors.size(), config)
            : "";
    this.emptyAnyway = EmptyTensors.guess(tensors, scope);
    this.emptyInReference = EmptyTensors.guess(reference, Scope.EXPORT);
  }

  ShapeResult run() {
    if (!addedPrefix.isEmpty()) {
      add(
          Code.MISSING_TENSOR,
          Finding.Severity.ERROR,
          theirs.tensors().stream()
              .map(theirs::fileName)
              .collect(Collectors.toCollection(LinkedHashSet::new)),
          "missing here, because every name starts with " + addedPrefix + " unlike the reference's",
          FIX);
      return new ShapeResult(Coverage.EXACT, findings, unchecked);
    }
    ours.approach(theirs);
    theirs.approach(ours);
    compareShapes();
    if (mayBeRenamedOnSaving()) {
      unchecked.add(
          "the tensors whose names differ from the reference's (they hold as many values, as after"
              + " a rename on saving)");
      findings.add(
          Finding.warning(
              Code.SHAPES_UNCHECKED,
              "Some tensors have other names in the reference, so only their total size was"
                  + " compared.",
              "transformers 5 renames some models' tensors on saving. Load the consolidated model"
                  + " to be sure."));
    } else {
      findMissing();
      findSurplus();
    }
    EmptyTensors.finding(empty, tensors).ifPresent(finding -> findings.add(0, finding));
    return new ShapeResult(
        unchecked.isEmpty() ? Coverage.EXACT : Coverage.PARTIAL, findings, unchecked);
  }

  private boolean mayBeRenamedOnSaving() {
    ToLongFunction<List<Tensor>> values =
        some ->
            some.stream()
                .filter(tensor -> !tensor.isAlias() && !mayBeTied(tensor))
                .mapToLong(Tensor::elements)
                .sum();
    long surplus = values.applyAsLong(ours.absentFrom(theirs));
    return scope != Scope.EXPORT
        && config != null
        && !ours.hasFamily()
        && surplus > 0
        && surplus == values.applyAsLong(theirs.absentFrom(ours));
  }

  private void compareShapes() {
    Map<String, String> misshapen = new LinkedHashMap<>();
    int unknown = 0;
    for (Tensor tensor : ours.tensors()) {
      String name = ours.fileName(tensor);
      Tensor model = theirs.get(tensor.name());
      if (model == null
          || model.isPlaceholder()
          || tensor.isPlaceholder()
          || emptyInReference.contains(theirs.fileName(model))) {
        unknown += model == null ? 0 : 1;
        empty.addAll(emptyAnyway.contains(name) ? List.of(name) : List.of());
      } else if (EmptyTensors.isEmpty(tensor, model.shape(), scope)) {
        empty.add(name);
      } else if (!tensor.shape().equals(model.shape())) {
        misshapen.putIfAbsent(
            name, name + " (" + tensor.shape() + " against " + model.shape() + ")");
      }
    }
    if (!misshapen.isEmpty()) {
      String message =
          Words.count(misshapen.size(), "tensor", "differs", "differ")
              + " in shape from the reference: "
              + Words.examples(misshapen.values())
              + ".";
      findings.add(
          Finding.error(Code.SHAPE_MISMATCH, message, FIX).aboutTensors(misshapen.keySet()));
    }
    if (unknown > 0) {
      unchecked.add(
          "the shapes of " + Words.count(unknown, "tensor") + " that one side only names");
    }
  }

  private void findMissing() {
    Set<String> missing = new LinkedHashSet<>();
    for (Tensor model : theirs.absentFrom(ours)) {
      if (!mayBeTied(model)) {
        missing.add(theirs.fileName(model));
      } else if (config == null) {
        unchecked.add("whether the absent " + theirs.fileName(model) + " is tied (no config.json)");
      }
    }
    add(
        Code.MISSING_TENSOR,
        Finding.Severity.ERROR,
        missing,
        "in the reference but missing here",
        FIX);
  }

  /** A layer that the reference lacks is an error, and anything else a warning. */
  private void findSurplus() {
    Map<String, Long> counts = new HashMap<>();
    for (Tensor model : theirs.tensors()) {
      Numbered.in(model.name())
          .forEach(place -> counts.merge(place.prefix(), place.index() + 1, Math::max));
    }
    Set<String> beyond = new LinkedHashSet<>();
    Set<String> foreign = new LinkedHashSet<>();
    for (Tensor tensor : ours.absentFrom(theirs)) {
      String name = ours.fileName(tensor);
      if (!tensor.isPlaceholder() && !empty.contains(name) && !mayBeTied(tensor)) {
        boolean extraLayer =
            Numbered.in(tensor.name()).stream()
                .anyMatch(
                    place -> place.index() >= counts.getOrDefault(place.prefix(), Long.MAX_VALUE));
        (extraLayer ? beyond : foreign).add(name);
      }
    }
    add(
        Code.UNEXPECTED_TENSOR,
        Finding.Severity.ERROR,
        beyond,
        "beyond the reference's last layer",
        FIX);
    add(
        Code.UNEXPECTED_TENSOR,
        Finding.Severity.WARNING,
        foreign,
        "not in the reference",
        "If these weights matter, load the model with the class that was trained.");
  }

  /** With no family to ask, an output layer is tied unless the config says otherwise. */
  private boolean mayBeTied(Tensor tensor) {
    return !ours.hasFamily()
        && OUTPUT_LAYERS.stream().anyMatch(tensor.name()::endsWith)
        && (config == null || !config.saysUntied());
  }

  private void add(
      Code code, Finding.Severity severity, Set<String> names, String state, String fix) {
    if (!names.isEmpty()) {
      String message =
          Words.count(names.size(), "tensor", "is", "are")
              + " "
              + state
              + ": "
              + Words.examples(names)
              + ".";
      findings.add(Finding.error(code, message, fix).as(severity).aboutTensors(names));
    }
  }
}
