package dev.zdoctor.format;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Puts new files in the place of old ones by renames alone. The plan is on disk before the first
 * rename, so a later run can finish what a killed one began.
 *
 * @param names the new files, in order
 * @param displaced the old files, in order
 * @param aside where the old files go
 * @param keep whether they stay there
 */
record Swap(List<String> names, List<String> displaced, String aside, boolean keep) {
  private static final String JOURNAL = ".swap.json";
  private static final String REPLACED_PREFIX = ".zdoctor-replaced-";

  private record Move(Path from, Path to) {}

  static Swap of(Path target, List<String> names, List<Path> displaced, @Nullable Path keepIn) {
    return new Swap(
        names,
        displaced.stream().map(old -> target.relativize(old).toString()).toList(),
        keepIn != null
            ? target.relativize(keepIn).toString()
            : REPLACED_PREFIX + Long.toHexString(System.nanoTime()),
        keepIn != null);
  }

  /**
   * The swap that a killed run left in its staging folder. One that was killed while writing the
   * plan had moved nothing.
   */
  static Optional<Swap> unfinishedIn(Path staged) {
    try {
      ObjectNode plan = Json.readObject(staged.resolve(JOURNAL), Code.CORRUPT_FILE);
      Function<String, List<String>> texts =
          key -> plan.path(key).valueStream().map(JsonNode::asText).toList();
      // Only a folder that zdoctor itself names is ever deleted.
      String aside = plan.path("aside").asText();
      return Optional.of(
          new Swap(
              texts.apply("names"),
              texts.apply("displaced"),
              aside,
              !aside.matches(Pattern.quote(REPLACED_PREFIX) + "\\p{XDigit}+")));
    } catch (Fault none) {
      return Optional.empty();
    }
  }

  /** Makes every rename, or none. */
  void run(Path staged, Path target) {
    if (!displaced.isEmpty() || names.size() > 1) {
      Disk.write(
          staged.resolve(JOURNAL),
          new ByteArrayInputStream(
              Json.write(Map.of("names", names, "displaced", displaced, "aside", aside))));
      Disk.forceFolder(staged);
    }
    Deque<Move> done = new ArrayDeque<>();
    try {
      move(moves(staged, target), done, target);
    } catch (IOException e) {
      undo(done, target);
      throw Disk.writeFault(target, e);
    }
  }

  /** Makes the renames that are left. */
  void resume(Path staged, Path target) throws IOException {
    List<Move> moves = moves(staged, target);
    move(
        IntStream.range(0, moves.size())
            .filter(
                index ->
                    Disk.exists(moves.get(index).from())
                        && (index >= displaced.size() || !Disk.exists(moves.get(index).to())))
            .mapToObj(moves::get)
            .toList(),
        new ArrayDeque<>(),
        target);
  }

  private List<Move> moves(Path staged, Path target) throws IOException {
    List<Move> moves = new ArrayList<>();
    for (String old : displaced) {
      moves.add(new Move(inside(target, old), inside(target, aside + "/" + old)));
    }
    for (String name : names) {
      moves.add(new Move(inside(staged, name), inside(target, name)));
    }
    return moves;
  }

  /**
   * A plan may have come with a downloaded folder, so no name in it may lead out, by a link or
   * otherwise.
   */
  private static Path inside(Path folder, String name) throws IOException {
    Path path = folder;
    for (String part : name.split("/", -1)) {
      if (part.isEmpty()
          || part.equals("..")
          || part.indexOf('\0') >= 0
          || (!path.equals(folder) && Files.isSymbolicLink(path))) {
        throw new IOException(name + " would lead out of the folder");
      }
      path = path.resolve(part);
    }
    return path;
  }

  private void move(List<Move> moves, Deque<Move> done, Path target) throws IOException {
    for (Move move : moves) {
      if (done.size() == moves.size() - 1 && !done.isEmpty()) {
        // The last file is the one that makes the rest load, so it must not reach the disk before
        // them.
        Disk.forceFolder(target);
      }
      Files.createDirectories(Disk.parent(move.to()));
      Files.move(move.from(), move.to());
      done.push(move);
    }
    Stream.concat(moves.stream().map(move -> Disk.parent(move.to())), Stream.of(target))
        .distinct()
        .forEach(Disk::forceFolder);
    if (!keep) {
      discard(target.resolve(aside));
    }
  }

  private void undo(Deque<Move> done, Path target) {
    try {
      for (Move move : done) {
        Files.move(move.to(), move.from());
      }
    } catch (IOException e) {
      throw new Fault(
          Code.IO_ERROR,
          "Cannot write to "
              + target
              + ", nor put its old files back: "
              + Fault.reason(e)
              + ". They are in "
              + target.resolve(aside)
              + ".",
          "Move them back once the disk works again.");
    }
    discard(target.resolve(aside));
  }

  private static void discard(Path folder) {
    try {
      Disk.deleteTree(folder);
    } catch (IOException harmless) {
      // The output is right either way, and loaders do not look in the folder.
    }
  }
}
