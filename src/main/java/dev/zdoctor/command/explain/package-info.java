/** Finds the cause of an error in a log, for zdoctor explain. */
package dev.zdoctor.command.explain;
