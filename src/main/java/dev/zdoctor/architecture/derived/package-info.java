/** Evaluates the tables that were derived from transformers on a config. */
package dev.zdoctor.architecture.derived;
