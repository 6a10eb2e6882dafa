/** Describes PEFT's adapters and their merge into a base. */
package dev.zdoctor.lora;
