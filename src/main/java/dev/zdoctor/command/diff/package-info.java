/** Compares two sets of weights, for zdoctor diff. */
package dev.zdoctor.command.diff;
