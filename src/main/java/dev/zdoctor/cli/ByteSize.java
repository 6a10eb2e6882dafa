package dev.zdoctor.cli;

/** A size that the user gave. */
record ByteSize(long bytes) {
  static final ByteSize DEFAULT_SHARD = new ByteSize(5_000_000_000L);
}
