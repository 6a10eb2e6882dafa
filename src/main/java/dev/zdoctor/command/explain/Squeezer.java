package dev.zdoctor.command.explain;

import java.io.IOException;
import java.io.InputStream;
import java.util.function.ObjLongConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reduces a log to what pasting leaves alone. Spaces, quotes, escapes, colours, box drawing and
 * each line's prefix go, so a message reads the same however it was wrapped or quoted.
 */
final class Squeezer {
  static final int LONGEST_PIECE = 1 << 16;

  private static final char ESCAPE = 0x1b;
  private static final Pattern COLOUR =
      Pattern.compile("\\e\\[[\\d;?]{0,24}+[A-Za-z]|(?:\\^\\[|#?033)?\\[[\\d;]{1,24}+m");
  private static final Pattern PREFIX =
      Pattern.compile(
          "(?:\\[(?:rank|default)\\d++]:?" // torchrun
              + "|\\([\\w.]{0,60}?pid=[\\w,=.]{1,60}+\\)" // Ray, vLLM
              + "|(?:ERROR|WARNING|INFO)[\\d:-]{8,20}+\\[?[\\w.]{1,40}+:\\d++]"
              + "|\\[?\\d{4}-\\d\\d-\\d\\dT?\\d\\d:\\d\\d:\\d\\d(?:[.,]\\d{1,9}+)?Z?]?"
              + "|[a-z\\d.-]{1,40}+(?<=\\d):" // pdsh, srun
              + "|>){1,6}+");

  private final ObjLongConsumer<CharSequence> sink;
  private final Matcher prefix = PREFIX.matcher("");
  private StringBuilder piece = new StringBuilder();
  private StringBuilder previous = new StringBuilder();
  private long line = 1;
  private boolean startsLine = true;
  private boolean coloured;
  private boolean escaped;
  private int digitsToSkip;
  private char last;

  private Squeezer(ObjLongConsumer<CharSequence> sink) {
    this.sink = sink;
  }

  /** Hands over the log in bounded pieces, each with its line number. */
  static void read(InputStream log, ObjLongConsumer<CharSequence> sink) throws IOException {
    Squeezer squeezer = new Squeezer(sink);
    byte[] buffer = new byte[LONGEST_PIECE];
    for (int count = log.read(buffer); count >= 0; count = log.read(buffer)) {
      for (int index = 0; index < count; index++) {
        squeezer.accept((char) (buffer[index] & 0xff));
      }
    }
    squeezer.flush(true);
  }

  /** Squeezes a signature's own words, which hold no colour, escape or prefix. */
  static String squeeze(String words) {
    StringBuilder kept = new StringBuilder();
    words.chars().filter(Squeezer::survives).forEach(kept::appendCodePoint);
    return kept.toString();
  }

  private static boolean survives(int character) {
    return character > ' '
        && character < 0x7f
        && character != '"'
        && character != '\''
        && character != '`';
  }

  private void accept(char character) {
    if ((escaped || digitsToSkip > 0) && continuesEscape(character)) {
      return;
    }
    if (character == '\\') {
      escaped = true;
    } else if (character == '\n' || character == '\r') {
      flush(true);
      line += character == '\n' ? 1 : 0;
    } else if (survives(character) || character == ESCAPE) {
      coloured |= character == ESCAPE || (character == 'm' && last >= '0' && last <= '9');
      last = character;
      piece.append(character);
      // Cutting after a comma, where there is one, keeps colours whole.
      if (piece.length() >= (character == ',' ? LONGEST_PIECE / 2 : LONGEST_PIECE)) {
        flush(false);
      }
    }
  }

  /** Logs that went through JSON or repr() spell out their line ends and colours. */
  private boolean continuesEscape(char character) {
    if (!escaped) {
      boolean digit = Character.digit(character, 16) >= 0;
      digitsToSkip = digit ? digitsToSkip - 1 : 0;
      return digit;
    }
    escaped = false;
    switch (character) {
      case 'n', 'r' -> flush(true);
      case 'u' -> digitsToSkip = 4;
      case 'x' -> digitsToSkip = 2;
      default -> {
        return character == 't' || character == 'e';
      }
    }
    return true;
  }

  private void flush(boolean endsLine) {
    if (coloured) {
      piece = new StringBuilder(COLOUR.matcher(piece).replaceAll(""));
    }
    if (startsLine && prefix.reset(piece).lookingAt()) {
      piece.delete(0, prefix.end());
    }
    // Ranks print the same lines in turn, which would cut each other's wrapped messages apart.
    if (!piece.isEmpty() && piece.compareTo(previous) != 0) {
      sink.accept(piece, line);
      StringBuilder spare = previous;
      previous = piece;
      piece = spare;
    }
    piece.setLength(0);
    startsLine = endsLine;
    coloured = false;
  }
}
