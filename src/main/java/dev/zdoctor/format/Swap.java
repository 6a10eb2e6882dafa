package dev.zdoctor.format;

import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Puts new files in the place of old ones by renames alone, and takes every rename back if one
 * fails.
 */
final class Swap {
  private static final String REPLACED_PREFIX = ".zdoctor-replaced-";

  private final Path staged;
  private final Path target;
  private final Deque<Move> done = new ArrayDeque<>();

  private record Move(Path from, Path to) {}

  Swap(Path staged, Path target) {
    this.staged = staged;
    this.target = target;
  }

  /**
   * With no folder to keep them in, the displaced files are deleted once the new ones are on disk.
   */
  void run(List<String> names, List<Path> displaced, @Nullable Path keepIn) {
    Path aside =
        keepIn != null
            ? keepIn
            : target.resolve(REPLACED_PREFIX + Long.toHexString(System.nanoTime()));
    try {
      for (Path old : displaced) {
        move(old, aside.resolve(target.relativize(old)));
      }
      Disk.forceFolder(aside);
      for (int index = 0; index < names.size(); index++) {
        if (index == names.size() - 1) {
          // The last file is the one that makes the rest load, so it must not reach the disk before
          // them.
          Disk.forceFolder(target);
        }
        move(staged.resolve(names.get(index)), target.resolve(names.get(index)));
      }
      Disk.forceFolder(target);
    } catch (IOException e) {
      undo(aside);
      throw Disk.writeFault(target, e);
    }
    if (keepIn == null) {
      discard(aside);
    }
  }

  private void move(Path from, Path to) throws IOException {
    Files.createDirectories(Disk.parent(to));
    Files.move(from, to);
    done.push(new Move(from, to));
  }

  private void undo(Path aside) {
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
              + aside
              + ".",
          "Move them back once the disk works again.");
    }
    discard(aside);
  }

  private static void discard(Path aside) {
    try {
      Disk.deleteTree(aside);
    } catch (IOException harmless) {
      // The output is right either way, and loaders do not look in the folder.
    }
  }
}
