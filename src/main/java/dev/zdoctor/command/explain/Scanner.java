package dev.zdoctor.command.explain;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Looks for phrases in one pass over a log, through a window of fixed size. */
final class Scanner {
  /** In a phrase, stands for up to {@link #GAP} characters, such as a few frames of a traceback. */
  private static final String ELLIPSIS = " \\.\\.\\. ";

  private static final int GAP = 1500;

  /** One place where a phrase stands, with what fills its blanks. */
  record Hit(long line, Map<String, String> values, Supplier<String> quote) {}

  /** One fragment of a phrase. Remembering where each was last seen makes a gap cost nothing. */
  private static final class Step {
    final Fragment fragment;
    final @Nullable Step before;
    @Nullable Consumer<Hit> listener;
    long seenAt = -GAP - 1L;

    Step(Fragment fragment, @Nullable Step before) {
      this.fragment = fragment;
      this.before = before;
    }
  }

  private final List<Step> steps = new ArrayList<>();
  private final StringBuilder window = new StringBuilder();
  private final long[] lines = new long[3 * Squeezer.LONGEST_PIECE];
  private long dropped;
  private int scanned;
  private int state = Keywords.START;

  void watch(String phrase, Consumer<Hit> listener) {
    Step step = null;
    for (String text : phrase.split(ELLIPSIS, -1)) {
      step = new Step(new Fragment(text), step);
      steps.add(step);
    }
    steps.get(steps.size() - 1).listener = listener;
  }

  /** Returns whether the log held any text. */
  boolean read(InputStream log) throws IOException {
    Keywords keywords = new Keywords(steps.stream().map(step -> step.fragment.keyword()).toList());
    Squeezer.read(
        log,
        (piece, line) -> {
          Arrays.fill(lines, window.length(), window.length() + piece.length(), line);
          window.append(piece);
          if (window.length() > Squeezer.LONGEST_PIECE) {
            scan(keywords, window.length() - Fragment.REACH);
            slide(scanned - Fragment.REACH);
          }
        });
    scan(keywords, window.length());
    return !window.isEmpty();
  }

  private void scan(Keywords keywords, int end) {
    while (scanned < end) {
      state = keywords.next(state, window.charAt(scanned++));
      for (int index : keywords.endingAt(state)) {
        attempt(steps.get(index));
      }
    }
  }

  private void attempt(Step step) {
    long position = dropped + scanned;
    if (step.before != null && position - step.before.seenAt > GAP) {
      return;
    }
    Map<String, String> values = step.fragment.match(window, scanned).orElse(null);
    if (values != null) {
      step.seenAt = position;
      if (step.listener != null) {
        step.listener.accept(
            new Hit(lines[scanned - 1], values, () -> step.fragment.quote(values)));
      }
    }
  }

  private void slide(int count) {
    System.arraycopy(lines, count, lines, 0, window.length() - count);
    window.delete(0, count);
    dropped += count;
    scanned -= count;
  }
}
