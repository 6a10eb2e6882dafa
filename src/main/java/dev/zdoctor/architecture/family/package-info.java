/** Declares the tensors of the model types that are written by hand. */
package dev.zdoctor.architecture.family;
