package dev.zdoctor.check.data;

import java.util.Locale;

/** Whether the weights would survive deleting a checkpoint's shards. */
public enum Copy {
  /** Every tensor of the shards has been compared with one that lies outside them. */
  PROVED,
  UNPROVEN,
  NONE,
  NO_SHARDS;

  public String id() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
