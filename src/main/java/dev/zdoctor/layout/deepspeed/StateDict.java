package dev.zdoctor.layout.deepspeed;

import dev.zdoctor.format.TorchFile;
import dev.zdoctor.layout.SourceBuilder;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Limits;
import dev.zdoctor.model.Recipe;
import dev.zdoctor.model.Shape;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.model.Words;
import dev.zdoctor.model.Wrappers;
import dev.zdoctor.pickle.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The {@code module} entry of a model file. Under ZeRO-3 its parameters are empty, but it still has
 * the order of names, the buffers, the ties, and the list of what a whole model needs.
 */
final class StateDict {
  private final TorchFile file;
  private final Map<String, Tensor> entries = new LinkedHashMap<>();
  private final List<String> notTensors = new ArrayList<>();
  private final Set<String> buffers;

  StateDict(TorchFile file) {
    this.file = file;
    Map<String, Value> module = file.root().get("module").entries();
    if (module.size() > Limits.TENSORS) {
      throw Fault.limit(file.path(), "tensors", Limits.TENSORS);
    }
    module.forEach(
        (name, value) -> {
          if (TorchFile.isTensor(value)) {
            entries.put(name, file.tensor(value, name, Tensor.Role.BUFFER));
          } else if (value.isPresent()) {
            notTensors.add(name);
          }
        });
    buffers =
        file.root().get("buffer_names").items().stream()
            .map(name -> Wrappers.stripInner(name.asText()))
            .collect(Collectors.toSet());
  }

  /** The dtype that the model computed in. */
  DType dtype() {
    return Tensor.mainDtype(entries.values().stream().filter(entry -> !isBuffer(entry)).toList())
        .orElse(DType.F32);
  }

  /**
   * Every name of the model in its order: the given parameters, their aliases, the buffers, and a
   * placeholder for each parameter that was not saved.
   */
  List<Tensor> complete(Map<String, Tensor> parameters, SourceBuilder source) {
    Map<String, Tensor> owned = ownedEntries(parameters);
    Map<String, Tensor> originals = ties(owned, parameters);
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    entries.forEach(
        (name, entry) -> {
          Tensor parameter = owned.get(name);
          Tensor original = originals.get(name);
          if (parameter != null) {
            tensors.put(name, parameter);
          } else if (original != null && !original.isPlaceholder()) {
            tensors.put(name, original.aliasedAs(name));
          } else if (isEmptied(entry) || original != null) {
            tensors.put(
                name,
                new Tensor(
                    name,
                    entry.dtype(),
                    entry.shape(),
                    Tensor.Role.FROZEN,
                    new Recipe.Placeholder()));
          } else {
            tensors.put(name, entry);
          }
        });
    // A model may leave parameters out of its state dict; their values are kept all the same.
    Set<String> placed =
        owned.keySet().stream().map(Wrappers::stripInner).collect(Collectors.toSet());
    parameters.values().stream()
        .filter(
            parameter ->
                !placed.contains(Wrappers.stripInner(parameter.name()))
                    || entries.containsKey(parameter.name()))
        .forEach(parameter -> tensors.putIfAbsent(parameter.name(), parameter));
    if (!notTensors.isEmpty()) {
      source.add(
          Finding.warning(
                  Code.STATE_NOT_COPIED,
                  "The model's state holds Python objects, which a weights file cannot: "
                      + Words.examples(notTensors)
                      + ".",
                  "If the model needs them, keep " + Words.name(file.path()) + ".")
              .inFile(file.path())
              .aboutTensors(notTensors));
    }
    return List.copyOf(tensors.values());
  }

  /** Some wrappers hide their segment in the state dict, but not in DeepSpeed's parameter lists. */
  private Map<String, Tensor> ownedEntries(Map<String, Tensor> parameters) {
    Map<String, Tensor> unwrapped = new HashMap<>();
    parameters.values().stream()
        .filter(parameter -> !entries.containsKey(parameter.name()))
        .forEach(parameter -> unwrapped.put(Wrappers.stripInner(parameter.name()), parameter));
    Map<String, Tensor> owned = new HashMap<>();
    for (String name : entries.keySet()) {
      Tensor parameter = parameters.getOrDefault(name, unwrapped.get(Wrappers.stripInner(name)));
      if (parameter != null) {
        owned.put(name, parameter.named(name));
      }
    }
    return owned;
  }

  /**
   * By alias. DeepSpeed's list misses modules that are registered twice, but their entries share a
   * storage.
   */
  private Map<String, Tensor> ties(Map<String, Tensor> owned, Map<String, Tensor> parameters) {
    Map<Recipe, List<Tensor>> byView = new HashMap<>();
    entries.forEach(
        (name, entry) -> {
          if (owned.containsKey(name) && !entry.isPlaceholder()) {
            byView
                .computeIfAbsent(entry.recipe(), unused -> new ArrayList<>())
                .add(owned.get(name));
          }
        });
    Map<String, Value> declared = new HashMap<>();
    file.root()
        .get("shared_params")
        .entries()
        .forEach((alias, original) -> declared.put(Wrappers.stripInner(alias), original));
    Map<String, Tensor> originals = new HashMap<>();
    entries.forEach(
        (name, entry) -> {
          Value listed = declared.get(Wrappers.stripInner(name));
          List<Tensor> sharing = byView.getOrDefault(entry.recipe(), List.of());
          Tensor original = listed == null ? null : parameters.get(listed.asText());
          if (original != null) {
            originals.put(name, original);
          } else if (listed == null && isEmptied(entry) && sharing.size() == 1) {
            originals.put(name, sharing.get(0));
          }
        });
    return originals;
  }

  private boolean isBuffer(Tensor entry) {
    return buffers.contains(Wrappers.stripInner(entry.name()));
  }

  private boolean isEmptied(Tensor entry) {
    return entry.shape().equals(Shape.of(0))
        && !isBuffer(entry)
        && !entry.name().endsWith("_extra_state");
  }
}
