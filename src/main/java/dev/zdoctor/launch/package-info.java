/** Reads the configs that accelerate and DeepSpeed are launched with. */
package dev.zdoctor.launch;
