package dev.zdoctor.check;

import dev.zdoctor.finding.Finding;

/** Whether the answer to the user's question depends on the shards. */
public enum ShardRole {
  NEEDED,
  /** The question is about inference, and a sound export answers it. */
  SPARE;

  /** A finding about the shards, at the weight that it has for the question. */
  public Finding weigh(Finding finding) {
    return this == SPARE ? finding.softened() : finding;
  }
}
