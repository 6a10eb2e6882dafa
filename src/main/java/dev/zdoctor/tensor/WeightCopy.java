package dev.zdoctor.tensor;

/** Which copy of the trained weights to take, where a checkpoint has two. */
public enum WeightCopy {
  /** The masters, provided that they round to the live copy. */
  AGREEING,
  /** The optimizer's full-precision copy, whatever the live one holds. */
  MASTERS,
  /** The copy that the model computed with. */
  MODULE
}
