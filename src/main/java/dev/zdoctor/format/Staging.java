package dev.zdoctor.format;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Words;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A hidden folder inside the output, where files grow until all are whole. Closing it, or ending
 * the JVM, removes whatever was not published, and the output folder too if it was made for this.
 */
public final class Staging implements AutoCloseable {
  private static final String PREFIX = ".zdoctor-partial-";
  private static final String LOCK = ".lock";

  private final Path target;
  private final Deque<Path> created = new ArrayDeque<>();
  private final Thread hook = new Thread(this::discard);
  private @Nullable Path folder;
  private @Nullable FileChannel lock;
  private boolean discarded;

  private Staging(Path target) {
    this.target = target;
  }

  public static Staging in(Path target) {
    Staging staging = new Staging(target);
    Runtime.getRuntime().addShutdownHook(staging.hook);
    try {
      staging.open();
      return staging;
    } catch (IOException | Fault e) {
      staging.close();
      throw e instanceof IOException cause ? Disk.writeFault(target, cause) : (Fault) e;
    }
  }

  private synchronized void open() throws IOException {
    List<Path> absent = new ArrayList<>();
    for (Path path = target.toAbsolutePath(); !Disk.exists(path); path = Disk.parent(path)) {
      absent.add(path);
    }
    created.addAll(absent);
    Files.createDirectories(target);
    for (Path other : others(target)) {
      takeOver(other, target);
    }
    folder = Files.createTempDirectory(target, PREFIX);
    lock =
        FileChannel.open(
            folder.resolve(LOCK), StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
    claim(lock);
  }

  /** Whether a killed run had begun to publish in the folder. */
  public static boolean isUnfinished(Path target) {
    return others(target).stream().anyMatch(other -> Swap.unfinishedIn(other).isPresent());
  }

  /**
   * Publishes what a killed run had verified and begun to publish. Returns whether there was any.
   */
  public static boolean finishEarlierRun(Path target) {
    if (!isUnfinished(target)) {
      return false;
    }
    in(target).close();
    return true;
  }

  private static List<Path> others(Path target) {
    return Disk.list(target).stream()
        .filter(
            other ->
                Words.name(other).startsWith(PREFIX)
                    && Files.isDirectory(other, LinkOption.NOFOLLOW_LINKS))
        .toList();
  }

  private static void takeOver(Path other, Path target) throws IOException {
    try (FileChannel channel =
        FileChannel.open(
            other.resolve(LOCK),
            StandardOpenOption.CREATE,
            StandardOpenOption.WRITE,
            LinkOption.NOFOLLOW_LINKS)) {
      if (!claim(channel)) {
        throw new Fault(
            Code.OUTPUT_EXISTS,
            "Another zdoctor is writing to " + target + ".",
            "Wait for it, or name another output folder.");
      }
      Optional<Swap> unfinished = Swap.unfinishedIn(other);
      if (unfinished.isPresent()) {
        unfinished.get().resume(other, target);
      }
    }
    Disk.deleteTree(other);
  }

  /**
   * False if a live process holds the lock. Without locks, a run that loses its folder fails and
   * publishes nothing.
   */
  private static boolean claim(FileChannel channel) {
    try {
      return channel.tryLock() != null;
    } catch (OverlappingFileLockException e) {
      return false;
    } catch (IOException unsupported) {
      return true;
    }
  }

  public synchronized Path path(String name) {
    Path path = requireNonNull(folder).resolve(name);
    try {
      if (name.contains("/") && !discarded) {
        Files.createDirectories(Disk.parent(path));
      }
    } catch (IOException e) {
      throw Disk.writeFault(path, e);
    }
    return path;
  }

  /**
   * Publishes the named files in order, after moving the displaced ones to {@code aside}; or
   * changes nothing.
   */
  public synchronized void publish(List<String> names, List<Path> displaced, @Nullable Path aside) {
    if (discarded) {
      throw new Fault(Code.IO_ERROR, "The run was interrupted.", "Run it again.");
    }
    Swap.of(target, names, displaced, aside).run(requireNonNull(folder), target);
    created.forEach(path -> Disk.forceFolder(Disk.parent(path)));
    created.clear();
  }

  private synchronized void discard() {
    discarded = true;
    try {
      if (lock != null) {
        lock.close();
      }
      if (folder != null && Files.exists(folder)) {
        // Under another name, no writer that is still running can add a file.
        Disk.deleteTree(
            Files.move(folder, folder.resolveSibling(Words.name(folder) + "-discarded")));
      }
      while (!created.isEmpty()) {
        Files.deleteIfExists(created.pop());
      }
    } catch (IOException leftForTheNextRun) {
      // What stays behind is hidden from loaders.
    }
  }

  @Override
  public void close() {
    discard();
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      // The hook is running, and finds nothing left to do.
    }
  }
}
