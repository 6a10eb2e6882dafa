package dev.zdoctor.model;

/**
 * The most that zdoctor reads. Each is well above what a trillion parameters on 1,024 ranks bring.
 */
public final class Limits {
  public static final int PICKLE_BYTES = 128_000_000;
  public static final int PICKLE_OBJECTS = 20_000_000;
  public static final int PICKLE_MEMO = 10_000_000;
  public static final int PICKLE_STACK = 1_000_000;
  public static final int PICKLE_NESTING = 1_000;
  public static final int ZIP_ENTRIES = 2_000_000;
  public static final int ZIP_DIRECTORY_BYTES = 200_000_000;
  public static final int TENSORS = 500_000;
  public static final int DIMENSIONS = 64;
  public static final int RANKS = 65_536;
  public static final int JSON_BYTES = 100_000_000;

  private Limits() {}
}
