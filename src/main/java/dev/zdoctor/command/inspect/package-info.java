/** Describes what a checkpoint holds, for zdoctor inspect. */
package dev.zdoctor.command.inspect;
