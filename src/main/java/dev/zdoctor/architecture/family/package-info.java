/** Declares the tensors of each model type. */
package dev.zdoctor.architecture.family;
