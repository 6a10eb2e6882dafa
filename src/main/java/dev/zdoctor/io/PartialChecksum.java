package dev.zdoctor.io;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * The checksums of the parts of one run of bytes seen so far, joined as they meet. Safe for several
 * threads.
 */
public final class PartialChecksum {
  private final NavigableMap<Long, Checksum> byStart = new TreeMap<>();

  /** A part that has no checksum yet. */
  public record Gap(long start, long end) {}

  /** A piece that overlaps an earlier one is left out, so what only it covers stays a gap. */
  public synchronized void add(long start, Checksum piece) {
    long end = start + piece.length();
    Map.Entry<Long, Checksum> before = byStart.lowerEntry(end);
    long beforeEnd = before == null ? -1 : before.getKey() + before.getValue().length();
    if (piece.length() == 0 || beforeEnd > start) {
      return;
    }
    Checksum after = byStart.remove(end);
    Checksum joined = after == null ? piece : piece.followedBy(after);
    if (before != null && beforeEnd == start) {
      byStart.put(before.getKey(), before.getValue().followedBy(joined));
    } else {
      byStart.put(start, joined);
    }
  }

  public synchronized Map<Long, Checksum> snapshot() {
    return Map.copyOf(byStart);
  }

  public synchronized List<Gap> gaps(long length) {
    List<Gap> gaps = new ArrayList<>();
    long position = 0;
    for (Map.Entry<Long, Checksum> piece : byStart.entrySet()) {
      if (piece.getKey() > position) {
        gaps.add(new Gap(position, piece.getKey()));
      }
      position = piece.getKey() + piece.getValue().length();
    }
    if (position < length) {
      gaps.add(new Gap(position, length));
    }
    return gaps;
  }

  /** The CRC-32 of the whole run, which must have no gap left. */
  public synchronized long crc(long length) {
    Checksum whole = byStart.getOrDefault(0L, new Checksum(0, 0));
    if (whole.length() != length) {
      throw new IllegalStateException(
          "only " + whole.length() + " of " + length + " bytes were seen");
    }
    return whole.value();
  }
}
