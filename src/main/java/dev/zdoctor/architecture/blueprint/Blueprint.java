package dev.zdoctor.architecture.blueprint;

import dev.zdoctor.tensor.DType;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Everything that a config implies about one model class's tensors.
 *
 * @param className such as {@code LlamaForCausalLM}
 * @param basePrefix the module under which a class with a head keeps the bare model, with a
 *     trailing dot
 * @param ties each second name of a parameter, with the name that {@code save_pretrained} keeps
 * @param tokens the table that token ids index
 * @param leftovers what marks a tensor that fills no slot as harmless
 * @param openParts the prefixes of submodels whose tensors could not be derived
 * @param traits runs of segments, which mark every name that has them
 */
public record Blueprint(
    String className,
    String basePrefix,
    Reading reading,
    Map<String, Slot> byName,
    Map<String, String> ties,
    Optional<Slot> tokens,
    List<Stack> stacks,
    Spellings spellings,
    List<String> leftovers,
    List<String> openParts,
    Map<Trait, Set<String>> traits) {
  /** Numbered modules, such as layers; {@code prefix} is what precedes the number. */
  public record Stack(String prefix, Size count) {}

  /** What a table can say of a kind of module. */
  public enum Trait {
    /** transformers keeps it in fp32 when it loads the model in fp16. */
    PINNED_IN_FP16,
    /** The same in bf16 too. */
    PINNED,
    /** Its weight has the shape [inputs, outputs]. */
    INPUTS_FIRST
  }

  private static final Map<String, Pattern> COMPILED = new ConcurrentHashMap<>();

  public Collection<Slot> slots() {
    return byName.values();
  }

  /** The name that {@code save_pretrained} keeps for a slot: its own, unless it is tied. */
  public String sourceOf(String name) {
    return ties.getOrDefault(name, name);
  }

  public boolean hasSlot(String name) {
    return byName.containsKey(name);
  }

  public boolean isAlias(Slot slot) {
    return ties.containsKey(slot.name());
  }

  /** Whether this class keeps a bare model under {@link #basePrefix}. */
  public boolean hasBase() {
    for (String name : byName.keySet()) {
      if (name.startsWith(basePrefix)) {
        return true;
      }
    }
    return false;
  }

  /** The name in memory of a tensor that lies in an open part. */
  public Optional<String> inOpenPart(String stored) {
    return openParts.isEmpty()
        ? Optional.empty()
        : Stream.of(stored, spellings.loaded(stored))
            .flatMap(name -> Stream.of(name, basePrefix + name))
            .filter(name -> openParts.stream().anyMatch(name::startsWith))
            .reduce((first, last) -> last);
  }

  /** Whether a tensor that fills no slot is one that does no harm. */
  public boolean isLeftover(String name) {
    return leftovers.stream()
        .anyMatch(
            pattern -> COMPILED.computeIfAbsent(pattern, Pattern::compile).matcher(name).find());
  }

  /** Whether transformers keeps the tensor in fp32 when it loads the model in this dtype. */
  public boolean isPinned(String name, DType dtype) {
    return (dtype == DType.F16 && has(name, Trait.PINNED_IN_FP16))
        || ((dtype == DType.F16 || dtype == DType.BF16) && has(name, Trait.PINNED));
  }

  public boolean has(String name, Trait trait) {
    String dotted = "." + name + ".";
    for (String run : traits.getOrDefault(trait, Set.of())) {
      if (dotted.contains("." + run + ".")) {
        return true;
      }
    }
    return false;
  }
}
