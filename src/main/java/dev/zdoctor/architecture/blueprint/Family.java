package dev.zdoctor.architecture.blueprint;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The classes that transformers has for one {@code model_type}: a bare model, and heads on it. */
public final class Family implements ModelClasses {
  /**
   * A class, whose part is declared at the root, after the body under {@code base} if it has one.
   */
  private record Member(String base, boolean hasBody, Declaration part) {}

  private final String stem;
  private final String base;
  private final String defaults;
  private final Declaration body;
  private final Map<String, Member> members = new LinkedHashMap<>();

  /**
   * Starts a family with its bare model, {@code <stem>Model}.
   *
   * @param stem what the names of its classes start with
   * @param base the module that holds the bare model under a head
   * @param defaults see {@link Settings#withDefaults}
   */
  public Family(String stem, String base, String defaults, Declaration body) {
    this.stem = stem;
    this.base = base;
    this.defaults = defaults;
    this.body = body;
    model("Model", body);
  }

  /** Adds or replaces a class that is the bare model and a head. */
  public Family head(String suffix, Declaration head) {
    return head(suffix, base, head);
  }

  /**
   * As {@link #head(String, Declaration)}, for a class that keeps the bare model in another module.
   */
  public Family head(String suffix, String otherBase, Declaration head) {
    members.put(stem + suffix, new Member(otherBase, true, head));
    return this;
  }

  /** Adds or replaces a class that declares all of its tensors itself. */
  public Family model(String suffix, Declaration whole) {
    members.put(stem + suffix, new Member(base, false, whole));
    return this;
  }

  public String base() {
    return base;
  }

  /** The classes, the likeliest first: the first one that was added, and the bare model last. */
  @Override
  public List<String> classes() {
    List<String> classes = new ArrayList<>(members.keySet());
    Collections.rotate(classes, -1);
    return classes;
  }

  public static void requireUnpruned(Settings config) {
    if (!config.items("pruned_heads").isEmpty()) {
      throw new Undescribed("some of its attention heads were pruned");
    }
  }

  public Settings withDefaults(Settings config) {
    requireUnpruned(config);
    return config.withDefaults(defaults);
  }

  /** Declares the bare model inside another. */
  public void declareBody(ModuleNode node, Settings config) {
    body.declare(node, withDefaults(config));
  }

  /** Declares the class that generates text inside another model. */
  public void declareGenerator(ModuleNode node, Settings config) {
    declare(generator(), node, withDefaults(config));
  }

  /** Declares only that class's head. */
  public void declareGeneratorHead(ModuleNode node, Settings config) {
    generator().part().declare(node, withDefaults(config));
  }

  @Override
  public Blueprint blueprint(String className, Reading reading, Map<?, ?> config) {
    Member member = Objects.requireNonNull(members.get(className));
    ModuleNode root = ModuleNode.root(className, reading, member.base(), config);
    try {
      declare(member, root, withDefaults(new Settings(reading, config)));
    } catch (ArithmeticException | IllegalArgumentException impossible) {
      throw reading.badConfig("describes no possible model: " + impossible.getMessage());
    }
    return root.blueprint();
  }

  private Member generator() {
    return Objects.requireNonNull(
        members.getOrDefault(stem + "ForCausalLM", members.get(classes().get(0))));
  }

  private void declare(Member member, ModuleNode node, Settings config) {
    if (member.hasBody()) {
      body.declare(node.at(member.base()), config);
    }
    member.part().declare(node, config);
  }
}
