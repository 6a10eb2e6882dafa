package dev.zdoctor.pickle;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a pickle builds besides strings, numbers, booleans and bytes. Containers compare by
 * identity: the memo allows cycles, so nothing may hash or print them by content.
 */
sealed interface Node {

  enum Constant implements Node {
    NONE,
    ABSENT
  }

  /** A name that Python would import. It is never resolved. */
  record Global(String module, String name) implements Node {
    String qualified() {
      return module + "." + name;
    }
  }

  /** A list, tuple or set. */
  final class Sequence implements Node {
    final List<Object> items;

    Sequence(List<Object> items) {
      this.items = items;
    }
  }

  /** A dict, or the inert result of calling anything. */
  final class Instance implements Node {
    final Object callable;
    final Object arguments;
    Object state = Constant.ABSENT;

    /** In the pickle's order, which fixes where each of DeepSpeed's parameters lies. */
    @Nullable Map<String, Object> entries;

    Instance(Object callable, Object arguments) {
      this.callable = callable;
      this.arguments = arguments;
    }

    void put(String key, Object value) {
      if (entries == null) {
        entries = new LinkedHashMap<>();
      }
      entries.put(key, value);
    }
  }

  /** A reference to data outside the pickle. */
  final class Persistent implements Node {
    final Object id;

    Persistent(Object id) {
      this.id = id;
    }
  }
}
