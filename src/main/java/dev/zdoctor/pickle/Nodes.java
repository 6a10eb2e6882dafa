package dev.zdoctor.pickle;

import java.util.List;
import java.util.Map;

/**
 * Makes Python objects for {@link Pickler}. Text, numbers, booleans and {@link Value}s stand for
 * themselves.
 */
public final class Nodes {
  public static final Object NONE = Node.Constant.NONE;

  /** In {@link Value#with}, removes a key. */
  public static final Object ABSENT = Node.Constant.ABSENT;

  private Nodes() {}

  public static Object tuple(List<?> items) {
    return sequence(Node.Sequence.Kind.TUPLE, items);
  }

  public static Object list(List<?> items) {
    return sequence(Node.Sequence.Kind.LIST, items);
  }

  public static Object dict(Map<?, ?> entries) {
    return filled(Node.Instance.Origin.DICT, Value.DICT, List.of(), entries);
  }

  public static Object orderedDict(Map<?, ?> entries) {
    return filled(
        Node.Instance.Origin.CALL, global("collections", "OrderedDict"), List.of(), entries);
  }

  public static Object global(String module, String name) {
    return new Node.Global(module, name);
  }

  public static Object call(String module, String name, List<?> arguments) {
    return filled(Node.Instance.Origin.CALL, global(module, name), arguments, Map.of());
  }

  /** An object of a plain class, with these attributes. */
  public static Object object(String module, String name, Map<String, ?> attributes) {
    Node.Instance object =
        filled(Node.Instance.Origin.NEW_OBJECT, global(module, name), List.of(), Map.of());
    object.state = dict(attributes);
    return object;
  }

  public static Object persistent(List<?> id) {
    return new Node.Persistent(tuple(id), true);
  }

  private static Object sequence(Node.Sequence.Kind kind, List<?> items) {
    Node.Sequence sequence = new Node.Sequence(kind, List.copyOf(items));
    sequence.made = true;
    return sequence;
  }

  private static Node.Instance filled(
      Node.Instance.Origin kind, Object callable, List<?> arguments, Map<?, ?> entries) {
    Node.Instance instance = new Node.Instance(kind, callable, tuple(arguments));
    instance.made = true;
    entries.forEach(instance::put);
    return instance;
  }
}
