/** Judges whether training can go on from a checkpoint. */
package dev.zdoctor.check.resume;
