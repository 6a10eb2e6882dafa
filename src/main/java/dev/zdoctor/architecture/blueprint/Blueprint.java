package dev.zdoctor.architecture.blueprint;

import dev.zdoctor.tensor.DType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Everything that a config implies about one model class's tensors. {@link ModuleNode} fills it in.
 */
public final class Blueprint {
  private static final int MAX_TENSORS = 500_000;

  /** Numbered modules, such as layers; {@code prefix} is what precedes the number. */
  public record Stack(String prefix, Size count) {}

  final Map<String, Slot> slots = new LinkedHashMap<>();
  final Map<String, String> ties = new LinkedHashMap<>();
  final List<Stack> stacks = new ArrayList<>();
  final List<Rename> savedNames = new ArrayList<>();
  final List<Rename> formerNames = new ArrayList<>();
  final Map<String, String> savedExactly = new HashMap<>();
  final List<Pattern> leftoverPatterns = new ArrayList<>();
  final List<LoadRename> loadRenames = new ArrayList<>();
  final Set<String> leftovers = new LinkedHashSet<>();
  final Set<String> pinnedInFp16 = new HashSet<>();
  final Set<String> pinnedAlways = new HashSet<>();
  @Nullable Slot tokens;

  private final String className;
  private final Reading reading;
  private final String basePrefix;
  private long tensors;

  Blueprint(String className, Reading reading, String basePrefix) {
    this.className = className;
    this.reading = reading;
    this.basePrefix = basePrefix;
  }

  public Collection<Slot> slots() {
    return Collections.unmodifiableCollection(slots.values());
  }

  /** The name that {@code save_pretrained} keeps for a slot: its own, unless it is tied. */
  public String sourceOf(String name) {
    return ties.getOrDefault(name, name);
  }

  public boolean hasSlot(String name) {
    return slots.containsKey(name);
  }

  public boolean isAlias(Slot slot) {
    return ties.containsKey(slot.name());
  }

  public List<Stack> stacks() {
    return Collections.unmodifiableList(stacks);
  }

  /** Whether {@code save_pretrained} changes any name. */
  public boolean isRenamedOnSaving() {
    return !savedNames.isEmpty() || !savedExactly.isEmpty();
  }

  /** What {@code save_pretrained} makes of a name in memory. */
  public String savedName(String name) {
    return Rename.applyAll(savedNames, savedExactly.getOrDefault(name, name));
  }

  /** What transformers 5 makes of a file's name, before it adds or removes the base prefix. */
  public String loadedName(String stored) {
    String name = stored;
    for (LoadRename rename : loadRenames) {
      name = rename.apply(name);
    }
    return name;
  }

  public boolean isRenamedOnLoading() {
    return !loadRenames.isEmpty();
  }

  /** Levels that transformers 4 had, and that 5 accepts but does not write. */
  public List<Rename> formerNames() {
    return Collections.unmodifiableList(formerNames);
  }

  /** The module under which a class with a head keeps the bare model, with a trailing dot. */
  public String basePrefix() {
    return basePrefix;
  }

  /** Whether this class keeps a bare model under {@link #basePrefix}. */
  public boolean hasBase() {
    return !slots.isEmpty() && slots.keySet().iterator().next().startsWith(basePrefix);
  }

  /** The table that token ids index. */
  public Optional<Slot> tokens() {
    return Optional.ofNullable(tokens);
  }

  /** Whether a tensor that fills no slot is one that does no harm. */
  public boolean isLeftover(String name) {
    return hasSegments(name, leftovers)
        || leftoverPatterns.stream().anyMatch(pattern -> pattern.matcher(name).find());
  }

  /** Whether transformers keeps the tensor in fp32 when it loads the model in this dtype. */
  public boolean isPinned(String name, DType dtype) {
    return (dtype == DType.F16 && hasSegments(name, pinnedInFp16))
        || (dtype == DType.BF16 && hasSegments(name, pinnedAlways));
  }

  /** The model class, such as {@code LlamaForCausalLM}. */
  public String className() {
    return className;
  }

  public Reading reading() {
    return reading;
  }

  void add(Slot slot) {
    count(
        slot.pieces() instanceof Slot.Experts experts
            ? slot.sizes().get(0).times(experts.matrices().size())
            : Size.of(1));
    slots.put(slot.name(), slot);
  }

  /** Charges work to the limit before it is done. */
  void count(Size amount) {
    tensors += amount.value();
    if (tensors > MAX_TENSORS) {
      String cause =
          amount.fields().isEmpty() ? "" : ", through " + String.join(" and ", amount.fields());
      throw reading.limit("tensors" + cause, MAX_TENSORS);
    }
  }

  private static boolean hasSegments(String name, Set<String> runs) {
    String dotted = "." + name + ".";
    for (String run : runs) {
      if (dotted.contains("." + run + ".")) {
        return true;
      }
    }
    return false;
  }
}
