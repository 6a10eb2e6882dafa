package dev.zdoctor.architecture;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.architecture.blueprint.Slot;
import dev.zdoctor.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Pairs tensors with a blueprint's slots, under whichever naming they follow. */
final class Pairing {
  private final Blueprint blueprint;
  private final Map<String, Tensor> unclaimed = new LinkedHashMap<>();
  private final List<Tensor> surplus = new ArrayList<>();
  private final List<Match.Filled> filled = new ArrayList<>();
  private final Set<String> supplied = new HashSet<>();

  private Pairing(Blueprint blueprint, List<Tensor> tensors) {
    this.blueprint = blueprint;
    for (Tensor tensor : tensors) {
      if (unclaimed.putIfAbsent(modern(tensor.name()), tensor) != null) {
        surplus.add(tensor);
      }
    }
  }

  static Match match(Blueprint blueprint, List<Tensor> tensors) {
    return new Pairing(blueprint, tensors).run();
  }

  private Match run() {
    Naming naming = likeliestNaming();
    List<Slot> open = claim(slotsAsStored(naming), naming);
    // transformers 5 renames key by key, so a file may mix namings.
    for (Naming other : Naming.all(blueprint, naming.prefix())) {
      open = claim(open, other);
    }
    List<String> missing = new ArrayList<>();
    for (Slot slot : open) {
      if (!slot.optional() && !blueprint.isAlias(slot) && !supplied.contains(slot.name())) {
        missing.add(naming.spell(blueprint, slot.name()));
      }
    }
    for (Tensor tensor : unclaimed.values()) {
      if (!blueprint.isLeftover(tensor.name())) {
        surplus.add(tensor);
      }
    }
    return new Match(blueprint, naming, filled, missing, surplus);
  }

  /** Returns the slots that stay open. */
  private List<Slot> claim(List<Slot> slots, Naming naming) {
    List<Slot> open = new ArrayList<>();
    for (Slot slot : slots) {
      Tensor tensor = unclaimed.remove(naming.spell(blueprint, slot.name()));
      if (tensor == null) {
        open.add(slot);
      } else {
        filled.add(new Match.Filled(tensor, slot, naming));
        supplied.add(blueprint.sourceOf(slot.name()));
      }
    }
    return open;
  }

  private Naming likeliestNaming() {
    Naming best = new Naming(false, false, Naming.Prefix.KEPT);
    int most = 0;
    for (Naming.Prefix prefix : Naming.Prefix.values()) {
      for (Naming naming : Naming.all(blueprint, prefix)) {
        int hits = 0;
        for (Slot slot : blueprint.slots()) {
          hits += has(slot, naming) ? 1 : 0;
        }
        if (hits > most) {
          best = naming;
          most = hits;
        }
        if (most == unclaimed.size()) {
          return best;
        }
      }
    }
    return best;
  }

  /** Experts that are absent in both forms are expected in the form that the others have. */
  private List<Slot> slotsAsStored(Naming naming) {
    List<Naming> namings = Naming.all(blueprint, naming.prefix());
    Set<String> fused = new HashSet<>();
    for (Slot slot : blueprint.slots()) {
      if (slot.fused() && hasAny(List.of(slot), namings)) {
        fused.add(slot.name());
      }
    }
    List<Slot> slots = new ArrayList<>();
    for (Slot slot : blueprint.slots()) {
      List<Slot> pieces = slot.fused() && !fused.contains(slot.name()) ? slot.split() : List.of();
      boolean split = !pieces.isEmpty() && (fused.isEmpty() || hasAny(pieces, namings));
      slots.addAll(split ? pieces : List.of(slot));
    }
    return slots;
  }

  private boolean hasAny(List<Slot> slots, List<Naming> namings) {
    return slots.stream().anyMatch(slot -> namings.stream().anyMatch(naming -> has(slot, naming)));
  }

  private boolean has(Slot slot, Naming naming) {
    return unclaimed.containsKey(naming.spell(blueprint, slot.name()));
  }

  /** Checkpoints converted from TensorFlow have its names for a norm's parameters. */
  private static String modern(String name) {
    return name.replace("LayerNorm.gamma", "LayerNorm.weight")
        .replace("LayerNorm.beta", "LayerNorm.bias");
  }
}
