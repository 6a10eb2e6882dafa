package dev.zdoctor.io;

import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.AbstractList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The storages of one file that have any bytes. It keeps numbers in place of objects, since a run
 * with frozen weights has one for each weight on each rank.
 */
public final class StorageTable extends AbstractList<Storage> {
  private final Path file;
  private final ByteOrder order;
  private final List<String> entries;
  private final Map<String, Integer> places;
  private final long[] numbers;

  private StorageTable(
      Path file, List<Storage> storages, List<String> entries, Map<String, Integer> places) {
    this.file = file;
    this.order = storages.isEmpty() ? ByteOrder.LITTLE_ENDIAN : storages.get(0).order();
    this.entries = entries;
    this.places = places;
    this.numbers = new long[3 * storages.size()];
    int at = 0;
    for (Storage storage : storages) {
      numbers[at++] = storage.offset();
      numbers[at++] = storage.length();
      numbers[at++] = storage.crc();
    }
  }

  public static StorageTable of(Path file, Collection<Storage> all) {
    List<Storage> storages = withBytes(all.stream());
    Map<String, Integer> places = new HashMap<>();
    storages.forEach(storage -> places.put(storage.entry(), places.size()));
    return new StorageTable(file, storages, storages.stream().map(Storage::entry).toList(), places);
  }

  /** For another file whose storages have the same names and sizes, in the same order. */
  public StorageTable alike(Path other, Stream<Storage> all) {
    return new StorageTable(other, withBytes(all), entries, places);
  }

  /** This file's storage in the place of one of a file that it is alike to. */
  public Storage counterpart(Storage storage) {
    Integer place = places.get(storage.entry());
    return place == null ? storage : get(place);
  }

  @Override
  public Storage get(int index) {
    return new Storage(
        file,
        entries.get(index),
        numbers[3 * index],
        numbers[3 * index + 1],
        numbers[3 * index + 2],
        order);
  }

  @Override
  public int size() {
    return entries.size();
  }

  private static List<Storage> withBytes(Stream<Storage> all) {
    return all.filter(storage -> storage.length() > 0).toList();
  }
}
