/** Judges a checkpoint from its metadata. */
package dev.zdoctor.check;
