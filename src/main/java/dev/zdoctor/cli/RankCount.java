package dev.zdoctor.cli;

import dev.zdoctor.finding.Limits;
import dev.zdoctor.finding.Words;

/** A number of ranks from the command line. */
record RankCount(int count) {
  /** Throws {@link IllegalArgumentException} for anything but a possible number. */
  static RankCount parse(String text) {
    int count = text.matches("\\d{1,9}") ? Integer.parseInt(text) : 0;
    if (count < 1 || count > Limits.RANKS) {
      throw new IllegalArgumentException("use a number from 1 to " + Words.number(Limits.RANKS));
    }
    return new RankCount(count);
  }
}
