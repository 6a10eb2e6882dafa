/** Gives the terms in which a model's tensors are declared. */
package dev.zdoctor.architecture.blueprint;
