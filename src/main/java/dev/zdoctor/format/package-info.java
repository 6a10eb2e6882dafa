/** Reads and lays out torch.save and safetensors files. */
package dev.zdoctor.format;
