package dev.zdoctor.architecture.blueprint;

import dev.zdoctor.model.DType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The classes that transformers has for one {@code model_type}: a bare model, and heads on it. */
public final class Family {
  /** A class. Its part is declared at the root, after the bare model if {@code onBody}. */
  private record Member(Part part, boolean onBody) {}

  private final String stem;
  private final String base;
  private final String defaults;
  private final Part body;
  private final Map<String, Member> members = new LinkedHashMap<>();
  private List<String> pinnedInFp16 = List.of();
  private List<String> pinnedAlways = List.of();

  /**
   * Starts a family with its bare model, {@code <stem>Model}.
   *
   * @param stem what the names of its classes start with
   * @param base the module that holds the bare model under a head
   * @param defaults see {@link Settings#withDefaults}
   */
  public Family(String stem, String base, String defaults, Part body) {
    this.stem = stem;
    this.base = base;
    this.defaults = defaults;
    this.body = body;
    members.put(stem + "Model", new Member(body, false));
  }

  /** Adds or replaces a class that is the bare model and a head. */
  public Family head(String suffix, Part head) {
    members.put(stem + suffix, new Member(head, true));
    return this;
  }

  /** Adds or replaces a class that declares all of its tensors itself. */
  public Family model(String className, Part whole) {
    members.put(className, new Member(whole, false));
    return this;
  }

  /** transformers' {@code _keep_in_fp32_modules}. */
  public Family pinInFp16(String... modules) {
    pinnedInFp16 = List.of(modules);
    return this;
  }

  /** transformers' {@code _keep_in_fp32_modules_strict}, which holds in bf16 too. */
  public Family pinAlways(String... modules) {
    pinnedAlways = List.of(modules);
    return this;
  }

  /** The modules that stay in fp32 when the model is loaded in this dtype. */
  public List<String> pinned(DType dtype) {
    List<String> modules = new ArrayList<>();
    if (dtype == DType.F16) {
      modules.addAll(pinnedInFp16);
    }
    if (dtype == DType.F16 || dtype == DType.BF16) {
      modules.addAll(pinnedAlways);
    }
    return modules;
  }

  /** The classes, the likeliest first: the first head that was added, and the bare model last. */
  public List<String> classes() {
    List<String> classes = new ArrayList<>(members.keySet());
    Collections.rotate(classes, -1);
    return classes;
  }

  public Settings withDefaults(Settings config) {
    return config.withDefaults(defaults);
  }

  /** Declares the bare model inside another. */
  public void declareBody(Node node, Settings config) {
    body.declare(node, withDefaults(config));
  }

  /** Declares one of {@link #classes}. */
  public void declare(String className, Node node, Settings config) {
    Member member = Objects.requireNonNull(members.get(className));
    Settings settings = withDefaults(config);
    if (member.onBody()) {
      body.declare(node.at(base), settings);
    }
    member.part().declare(node, settings);
  }

  /** Throws a {@link Fault} if no model can be built from the config. */
  public Blueprint blueprint(String className, Reading reading, Map<?, ?> config) {
    Blueprint blueprint = new Blueprint(reading, base + ".");
    Node root = new Node(blueprint, "", false).leftovers("rotary_emb.inv_freq", "position_ids");
    try {
      declare(className, root, new Settings(reading, config));
    } catch (ArithmeticException | IllegalArgumentException impossible) {
      throw reading.badConfig("describes no possible model: " + impossible.getMessage());
    }
    return blueprint;
  }
}
