/** Moves a trainer's place in its data and its schedule to another number of ranks. */
package dev.zdoctor.trainer;
