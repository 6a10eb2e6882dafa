/** Writes a checkpoint's weights to a new place, for zdoctor consolidate. */
package dev.zdoctor.command.consolidate;
