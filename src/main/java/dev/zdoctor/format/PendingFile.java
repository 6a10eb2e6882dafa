package dev.zdoctor.format;

/** A file that is planned, and laid out only when it is written. */
public interface PendingFile {
  /** Its path in the output. */
  String name();

  /** Roughly its size. */
  long bytes();

  FileImage image();
}
