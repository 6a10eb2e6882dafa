package dev.zdoctor.check.shape;

/** Where the tensors under check come from. */
public enum Scope {
  SHARDS,
  /** Shards that were saved or read without their frozen parameters. */
  SHARDS_WITHOUT_FROZEN,
  /** Exported weights, in which an empty tensor is a fault. */
  EXPORT
}
