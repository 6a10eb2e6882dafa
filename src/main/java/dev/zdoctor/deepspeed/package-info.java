/** Finds the model in the files of one DeepSpeed tag. */
package dev.zdoctor.deepspeed;
