package dev.zdoctor.checkpoint;

import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the user typed besides the {@link Selection}, so that a suggested command can carry it on.
 *
 * @param out the output that was named for {@code consolidate}
 * @param options the words of each option, by its name
 */
public record Invocation(String command, @Nullable Path out, Map<String, List<String>> options) {
  public static final Invocation NONE = new Invocation("", null, Map.of());

  private static final Set<String> HOST = Set.of("--device", "--libtorch", "--threads");
  private static final Set<String> WRITING = Set.of("--base", "--dtype", "--max-shard-size");

  /** These ask for the trained tensors as they are, which a merge does not give. */
  private static final Set<String> UNMERGED = Set.of("--keep-names", "--exclude-frozen-parameters");

  /** Whether {@code repair} would write the same tensors. */
  public boolean suitsRepair() {
    return Collections.disjoint(options.keySet(), UNMERGED)
        && !options.containsKey("--merge-lora")
        && !options.containsKey("--adapter");
  }

  public Invocation without(String... names) {
    Map<String, List<String>> rest = new LinkedHashMap<>(options);
    rest.keySet().removeAll(Set.of(names));
    return new Invocation(command, out, rest);
  }

  Invocation withWordsAfter(String name, List<String> words) {
    Map<String, List<String>> more = new LinkedHashMap<>(options);
    more.computeIfPresent(
        name, (unused, own) -> Stream.concat(own.stream(), words.stream()).toList());
    return new Invocation(command, out, more);
  }

  /** The words that mean the same to the other command, less the options that it is given anew. */
  List<String> wordsFor(String other, Set<String> given) {
    Set<String> dropped = new HashSet<>(given);
    if (!Collections.disjoint(given, UNMERGED)) {
      dropped.addAll(List.of("--merge-lora", "--adapter"));
    }
    boolean writes = other.equals("consolidate") || other.equals("repair");
    return options.entrySet().stream()
        .filter(option -> !dropped.contains(option.getKey()))
        .filter(
            option ->
                other.equals(command)
                    || (writes
                        && (HOST.contains(option.getKey()) || WRITING.contains(option.getKey()))))
        .flatMap(option -> option.getValue().stream())
        .toList();
  }
}
