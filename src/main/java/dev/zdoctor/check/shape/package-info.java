/** Holds names and shapes against a config or another model. */
package dev.zdoctor.check.shape;
