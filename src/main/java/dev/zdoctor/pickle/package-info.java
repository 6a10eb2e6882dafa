/** Reads Python's pickles without running anything. */
package dev.zdoctor.pickle;
