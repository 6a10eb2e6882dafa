/** Judges a checkpoint from its values and checksums. */
package dev.zdoctor.check.data;
