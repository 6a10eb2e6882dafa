/** Writes a checkpoint for another number of ranks, for zdoctor reshard. */
package dev.zdoctor.command.reshard;
