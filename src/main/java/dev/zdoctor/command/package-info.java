/** Holds what several commands share. */
package dev.zdoctor.command;
