package dev.zdoctor.cli;

import dev.zdoctor.finding.Words;
import dev.zdoctor.stream.Progress;
import java.time.Duration;
import java.util.function.LongSupplier;

/** Progress on stderr: a bar that redraws on a terminal, and a line now and then in a log. */
final class ProgressLine implements Progress {
  private static final Duration TERMINAL_INTERVAL = Duration.ofMillis(200);
  private static final Duration LOG_INTERVAL = Duration.ofSeconds(30);
  private static final String CLEAR_LINE = "\r\u001b[K";
  private static final int WIDEST_BAR = 30;

  private final Console console;
  private final LongSupplier nanoTime;
  private String activity = "";
  private long total;
  private long done;
  private long startedAt;
  private long shownAt;

  ProgressLine(Console console, LongSupplier nanoTime) {
    this.console = console;
    this.nanoTime = nanoTime;
  }

  @Override
  public synchronized void begin(String name, long totalBytes) {
    activity = name;
    total = Math.max(1, totalBytes);
    done = 0;
    startedAt = nanoTime.getAsLong();
    shownAt = startedAt;
  }

  @Override
  public synchronized void advance(long bytes) {
    done = Math.min(total, done + bytes);
    long now = nanoTime.getAsLong();
    if (now - shownAt < (console.errIsTerminal() ? TERMINAL_INTERVAL : LOG_INTERVAL).toNanos()) {
      return;
    }
    shownAt = now;
    double rate = done * 1e9 / (double) (now - startedAt);
    Duration left = Duration.ofSeconds((long) Math.ceil((double) (total - done) / rate));
    String figures =
        100 * done / total
            + "% of "
            + Words.bytes(total)
            + ", "
            + Words.bytes((long) rate)
            + "/s, "
            + (left.toMinutes() > 0 ? left.toMinutes() + " min " : "")
            + left.toSecondsPart()
            + " s left";
    console
        .err()
        .print(
            console.errIsTerminal()
                ? CLEAR_LINE + withBar(figures)
                : activity + ": " + figures + "\n");
    console.err().flush();
  }

  private String withBar(String figures) {
    int room =
        Math.min(
            WIDEST_BAR, console.width() - activity.length() - figures.length() - " []  ".length());
    int filled = (int) (room * done / total);
    return room <= 0
        ? figures
        : activity + " [" + "#".repeat(filled) + "-".repeat(room - filled) + "] " + figures;
  }

  @Override
  public synchronized void end() {
    if (console.errIsTerminal() && shownAt != startedAt && shownAt != Long.MAX_VALUE) {
      console.err().print(CLEAR_LINE);
      console.err().flush();
      // A worker that is still running must not draw again.
      shownAt = Long.MAX_VALUE;
    }
  }
}
