/** Describes tensors as recipes over stored bytes, and the sources that hold them. */
package dev.zdoctor.tensor;
