package dev.zdoctor.stream;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.io.Storage;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToIntFunction;

/**
 * Gives storages their places in a list. A file's are indexed only once one of them is asked for.
 */
public final class StorageNumbers implements ToIntFunction<Storage> {
  private final List<Storage> storages;
  private final Map<Path, Integer> firstOfFile = new HashMap<>();
  private final Map<Path, Map<Storage, Integer>> byFile = new ConcurrentHashMap<>();

  /** Each file's storages follow one another. */
  public StorageNumbers(List<Storage> storages) {
    this.storages = storages;
    for (int number = 0; number < storages.size(); number++) {
      firstOfFile.putIfAbsent(storages.get(number).file(), number);
    }
  }

  @Override
  public int applyAsInt(Storage storage) {
    return requireNonNull(byFile.computeIfAbsent(storage.file(), this::index).get(storage));
  }

  private Map<Storage, Integer> index(Path file) {
    Map<Storage, Integer> numbers = new HashMap<>();
    for (int number = requireNonNull(firstOfFile.get(file));
        number < storages.size() && storages.get(number).file().equals(file);
        number++) {
      numbers.put(storages.get(number), number);
    }
    return numbers;
  }
}
