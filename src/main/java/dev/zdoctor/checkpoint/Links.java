package dev.zdoctor.checkpoint;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.finding.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** Follows links one step at a time. */
final class Links {
  private static final int MOST_LINKS = 40;

  private Links() {}

  /** The real folders that hold the path, its end, or any link between the two. */
  static Set<Path> passedOnTheWayTo(Path path) {
    Set<Path> folders = new LinkedHashSet<>();
    Deque<Path> rest = new ArrayDeque<>();
    Path absolute = path.toAbsolutePath();
    absolute.forEach(rest::add);
    Path at = requireNonNull(absolute.getRoot());
    for (int links = 0; !rest.isEmpty() && links < MOST_LINKS; ) {
      Path next = at.resolve(rest.pop()).normalize();
      if (Files.isSymbolicLink(next)) {
        addWithParents(at, folders);
        Path target = target(next);
        List<Path> parts = new ArrayList<>();
        target.forEach(parts::add);
        Collections.reverse(parts);
        parts.forEach(rest::push);
        at = Objects.requireNonNullElse(target.getRoot(), at);
        links++;
      } else {
        at = next;
      }
    }
    addWithParents(at, folders);
    return folders;
  }

  private static void addWithParents(Path path, Set<Path> folders) {
    for (Path folder = path; folder != null; folder = folder.getParent()) {
      folders.add(folder);
    }
  }

  private static Path target(Path link) {
    try {
      return Files.readSymbolicLink(link);
    } catch (IOException e) {
      throw Fault.io(link, e);
    }
  }
}
