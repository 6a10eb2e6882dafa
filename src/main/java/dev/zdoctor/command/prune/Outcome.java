package dev.zdoctor.command.prune;

import dev.zdoctor.finding.Facts;
import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * What becomes of one checkpoint's shards.
 *
 * @param gain the shards' bytes, less those of an export that is written for them
 * @param rounded whether the weights are then left in less precision than the shards had
 */
record Outcome(Path path, Action action, long gain, boolean rounded, String note) {
  enum Action {
    KEEP,
    DELETE,
    LEAVE,
    NONE;

    String id() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  static Outcome unchanged(Path path, Action action, String note) {
    return new Outcome(path, action, 0, false, note);
  }

  Map<String, Object> facts() {
    return Facts.of(
        "path",
        path.toString(),
        "action",
        action.id(),
        "gain",
        gain,
        "loses_precision",
        rounded,
        "note",
        note);
  }

  List<String> row(boolean done) {
    String verb =
        switch (action) {
          case KEEP -> done ? "kept" : "keep";
          case DELETE -> done ? "deleted" : "delete";
          case LEAVE -> done ? "left alone" : "leave alone";
          case NONE -> "none";
        };
    return List.of(
        Disk.trueName(path), verb, action == Action.DELETE ? Words.bytes(gain) : "", note);
  }
}
