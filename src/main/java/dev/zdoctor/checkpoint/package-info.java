/** Finds the sources and companion files at the path that a user names. */
package dev.zdoctor.checkpoint;
