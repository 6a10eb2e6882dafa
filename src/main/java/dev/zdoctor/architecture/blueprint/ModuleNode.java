package dev.zdoctor.architecture.blueprint;

import dev.zdoctor.io.JsonValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** A place in a model's module tree, at which a family declares tensors as PyTorch would. */
public final class ModuleNode {
  private final Blueprint blueprint;
  private final String path;
  private final boolean optional;
  private final int index;

  ModuleNode(Blueprint blueprint, String path, boolean optional, int index) {
    this.index = index;
    this.blueprint = blueprint;
    this.path = path;
    this.optional = optional;
  }

  /**
   * The top of a new blueprint. {@code base} is the module that holds the bare model under a head.
   */
  public static ModuleNode root(String className, Reading reading, String base, Map<?, ?> config) {
    ModuleNode root =
        new ModuleNode(new Blueprint(className, reading, base + "."), "", false, 0)
            .leftovers("rotary_emb.inv_freq", "position_ids");
    root.leftovers(PredictionLayers.names(new JsonValue(config)));
    return root;
  }

  public Blueprint blueprint() {
    return blueprint;
  }

  /** A slot under its whole name. */
  public void declare(Slot slot, boolean isTokens) {
    blueprint.add(slot);
    blueprint.tokens = isTokens ? slot : blueprint.tokens;
  }

  /** Charges work to the limit on tensors before it is done. */
  public void charge(Size amount) {
    if (amount.value() > 0) {
      blueprint.count(amount);
    }
  }

  public void loadedWith(LoadRename rename) {
    blueprint.loadRenames.add(rename);
  }

  /** Says that a number after this prefix counts up to {@code count}. */
  public void counted(String prefix, Size count) {
    blueprint.stacks.add(new Blueprint.Stack(prefix, count));
  }

  /** One tensor's whole name on disk, to be given after any {@link #formerly}. */
  public void savedExactlyAs(String name, String saved) {
    blueprint.savedExactly.put(name, saved);
    for (Rename level : blueprint.formerNames) {
      String inner = name.substring(Math.min(name.length(), level.scope().length()));
      if (name.startsWith(level.scope()) && saved.endsWith(inner)) {
        blueprint.savedExactly.put(
            level.apply(name),
            saved.substring(0, saved.length() - inner.length()) + level.to() + inner);
      }
    }
  }

  public ModuleNode at(String child) {
    return child.isEmpty() ? this : new ModuleNode(blueprint, path + child + ".", optional, index);
  }

  /** The number of the layer that this place lies in. */
  public int index() {
    return index;
  }

  /** This place, for tensors that may be absent. */
  public ModuleNode optional() {
    return new ModuleNode(blueprint, path, true, index);
  }

  public ModuleNode parameter(String name, Size... sizes) {
    blueprint.add(new Slot(path + name, List.of(sizes), false, optional, Slot.WHOLE));
    return this;
  }

  public ModuleNode buffer(String name, Size... sizes) {
    blueprint.add(new Slot(path + name, List.of(sizes), true, optional, Slot.WHOLE));
    return this;
  }

  /** A module with a {@code weight} of this shape, and perhaps a bias for each of its rows. */
  public ModuleNode weighted(String name, boolean bias, Size... sizes) {
    parameter(name + ".weight", sizes);
    return bias ? parameter(name + ".bias", sizes[0]) : this;
  }

  public ModuleNode linear(String name, Size in, Size out, boolean bias) {
    return weighted(name, bias, out, in);
  }

  public ModuleNode linear(String name, Size in, Size out) {
    return linear(name, in, out, true);
  }

  /** A layer whose weight has its inputs first: GPT-2's Conv1D, or a transposed convolution. */
  public ModuleNode transposed(String name, Size... sizes) {
    return parameter(name + ".weight", sizes).parameter(name + ".bias", sizes[1]);
  }

  public ModuleNode embedding(String name, Size rows, Size width) {
    return weighted(name, false, rows, width);
  }

  /** The embedding that token ids index, and that an output layer may be tied to. */
  public ModuleNode tokens(String name, Size rows, Size width) {
    embedding(name, rows, width);
    blueprint.tokens = blueprint.slots.get(path + name + ".weight");
    return this;
  }

  public ModuleNode norms(Size width, boolean bias, String... names) {
    for (String name : names) {
      weighted(name, bias, width);
    }
    return this;
  }

  public ModuleNode layerNorms(Size width, String... names) {
    return norms(width, true, names);
  }

  public ModuleNode rmsNorms(Size width, String... names) {
    return norms(width, false, names);
  }

  /** Experts that are one tensor in memory, and one matrix for each piece and expert on disk. */
  public ModuleNode fused(String name, Size experts, Size in, Size out, String... pieces) {
    List<Size> sizes = List.of(experts, pieces.length == 1 ? out : out.times(pieces.length), in);
    blueprint.add(new Slot(path + name, sizes, false, optional, new Slot.Experts(List.of(pieces))));
    blueprint.stacks.add(new Blueprint.Stack(path, experts));
    return this;
  }

  /** The modules of a numbered list, to be filled in by the caller. */
  public List<ModuleNode> stack(String name, Size count) {
    blueprint.count(count);
    blueprint.stacks.add(new Blueprint.Stack(path + name + ".", count));
    List<ModuleNode> layers = new ArrayList<>();
    for (int number = 0; number < count.value(); number++) {
      layers.add(new ModuleNode(blueprint, path + name + "." + number + ".", optional, number));
    }
    return layers;
  }

  /** A second table in the shape of the token embedding, which may be that same parameter. */
  public ModuleNode likeTokens(String name, boolean tied) {
    Slot tokens =
        blueprint
            .tokens()
            .orElseThrow(() -> new Undescribed("its language model has no token embedding"));
    parameter(name + ".weight", tokens.sizes().get(0), tokens.sizes().get(1));
    if (tied) {
      blueprint.ties.put(path + name + ".weight", tokens.name());
    }
    return this;
  }

  /** Makes two tensors that were declared below this place one parameter. */
  public ModuleNode tie(String alias, String source) {
    blueprint.ties.put(path + alias, path + source);
    return this;
  }

  /** On disk, names directly below this place start with {@code to} in place of {@code from}. */
  public ModuleNode savedAs(String from, String to) {
    blueprint.savedNames.add(new Rename(path, from, to, false));
    return this;
  }

  /** As {@link #savedAs}, for segments at any depth. */
  public ModuleNode savedAnywhereAs(String from, String to) {
    blueprint.savedNames.add(new Rename(path, from, to, true));
    return this;
  }

  /** In transformers 4, names directly below this place started with {@code to}. */
  public ModuleNode formerly(String from, String to) {
    blueprint.formerNames.add(new Rename(path, from, to, false));
    return this;
  }

  /** transformers' {@code _keep_in_fp32_modules}, which holds when a model is loaded in fp16. */
  public ModuleNode pinInFp16(String... modules) {
    blueprint.pinnedInFp16.addAll(List.of(modules));
    return this;
  }

  /** transformers' {@code _keep_in_fp32_modules_strict}, which holds in bf16 too. */
  public ModuleNode pinAlways(String... modules) {
    blueprint.pinnedAlways.addAll(List.of(modules));
    return pinInFp16(modules);
  }

  /** Runs of segments that mark a surplus tensor as harmless, wherever they stand in its name. */
  public ModuleNode leftovers(String... segments) {
    blueprint.leftovers.addAll(List.of(segments));
    return this;
  }

  /** A pattern that marks a surplus tensor as harmless. */
  public void leftovers(Pattern pattern) {
    blueprint.leftoverPatterns.add(pattern);
  }
}
