/** Deletes shards that are proved spare, for zdoctor prune. */
package dev.zdoctor.command.prune;
