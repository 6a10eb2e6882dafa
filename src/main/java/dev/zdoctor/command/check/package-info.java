/** Gives the verdict of zdoctor check on a checkpoint or a run. */
package dev.zdoctor.command.check;
