package dev.zdoctor.check.shape;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Coverage;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.model.Words;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Holds tensors against those of another model, such as the one that training started from. */
final class ReferenceCheck {
  private static final String FIX =
      "Check that --reference names the model that was trained. If it does, save the weights again"
          + " from a sound checkpoint.";

  private ReferenceCheck() {}

  static Verdict run(
      List<Tensor> tensors, List<Tensor> reference, @Nullable ModelConfig config, Scope scope) {
    Side ours = new Side(tensors, config);
    Side theirs = new Side(reference, config);
    if (Collections.disjoint(ours.tensors.keySet(), theirs.tensors.keySet())) {
      ours.dropBasePrefix(theirs);
      theirs.dropBasePrefix(ours);
    }
    Set<String> emptyAnyway = EmptyTensors.guess(tensors, scope);
    Set<String> hollowReference = EmptyTensors.guess(reference, Scope.EXPORT);
    Set<String> empty = new LinkedHashSet<>();
    Map<String, String> misshapen = new LinkedHashMap<>();
    Set<String> surplus = new LinkedHashSet<>();
    int unknown = 0;
    for (Tensor tensor : ours.tensors.values()) {
      String name = ours.fileName(tensor);
      Tensor model = theirs.tensors.get(tensor.name());
      boolean usable =
          model != null
              && !model.isPlaceholder()
              && !hollowReference.contains(theirs.fileName(model));
      if ((model != null && usable)
          ? EmptyTensors.isEmpty(tensor, model.shape(), scope)
          : emptyAnyway.contains(name)) {
        empty.add(name);
      } else if (model == null) {
        if (!tensor.isPlaceholder() && !ours.isDispensable(tensor, theirs, config)) {
          surplus.add(name);
        }
      } else if (!usable || tensor.isPlaceholder()) {
        unknown++;
      } else if (!tensor.shape().equals(model.shape())) {
        misshapen.putIfAbsent(name, name + " is " + tensor.shape() + ", not " + model.shape());
      }
    }
    Set<String> missing = new LinkedHashSet<>();
    for (Tensor model : theirs.tensors.values()) {
      if (!ours.tensors.containsKey(model.name()) && !theirs.isDispensable(model, ours, config)) {
        missing.add(theirs.fileName(model));
      }
    }
    List<Finding> findings = new ArrayList<>();
    EmptyTensors.finding(empty, tensors).ifPresent(findings::add);
    if (!misshapen.isEmpty()) {
      findings.add(
          Finding.error(
                  Code.SHAPE_MISMATCH,
                  Words.count(misshapen.size(), "tensor", "differs", "differ")
                      + " in shape from the reference: "
                      + Words.examples(misshapen.values())
                      + ".",
                  FIX)
              .aboutTensors(misshapen.keySet()));
    }
    if (!missing.isEmpty()) {
      findings.add(
          Finding.error(
                  Code.MISSING_TENSOR,
                  Words.count(missing.size(), "tensor")
                      + " of the reference "
                      + (missing.size() == 1 ? "is" : "are")
                      + " missing: "
                      + Words.examples(missing)
                      + ".",
                  FIX)
              .aboutTensors(missing));
    }
    findings.addAll(unexpected(surplus, ours, theirs));
    return unknown == 0
        ? new Verdict(Coverage.EXACT, findings, List.of())
        : new Verdict(
            Coverage.PARTIAL,
            findings,
            List.of(
                "the shapes of " + Words.count(unknown, "tensor") + " that one side only names"));
  }

  /** A layer that the reference lacks is an error, and anything else a warning. */
  private static List<Finding> unexpected(Set<String> surplus, Side ours, Side theirs) {
    Map<String, Long> counts = new HashMap<>();
    for (String name : theirs.tensors.keySet()) {
      Numbered.in(name)
          .forEach(place -> counts.merge(place.prefix(), place.index() + 1, Math::max));
    }
    Set<String> beyond = new LinkedHashSet<>();
    for (Tensor tensor : ours.tensors.values()) {
      if (surplus.contains(ours.fileName(tensor))
          && Numbered.in(tensor.name()).stream()
              .anyMatch(
                  place -> place.index() >= counts.getOrDefault(place.prefix(), Long.MAX_VALUE))) {
        beyond.add(ours.fileName(tensor));
      }
    }
    List<String> foreign = surplus.stream().filter(name -> !beyond.contains(name)).toList();
    List<Finding> findings = new ArrayList<>();
    if (!beyond.isEmpty()) {
      findings.add(
          Finding.error(
                  Code.UNEXPECTED_TENSOR,
                  Words.count(beyond.size(), "tensor", "lies", "lie")
                      + " beyond the reference's last layer: "
                      + Words.examples(beyond)
                      + ".",
                  FIX)
              .aboutTensors(beyond));
    }
    if (!foreign.isEmpty()) {
      findings.add(
          Finding.warning(
                  Code.UNEXPECTED_TENSOR,
                  Words.count(foreign.size(), "tensor", "is", "are")
                      + " not in the reference: "
                      + Words.examples(foreign)
                      + ".",
                  "If these weights matter, load the model with the class that was trained.")
              .aboutTensors(foreign));
    }
    return findings;
  }
}
