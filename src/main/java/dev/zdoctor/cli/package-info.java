/** Parses the command line, prints reports and chooses the exit code. */
package dev.zdoctor.cli;
