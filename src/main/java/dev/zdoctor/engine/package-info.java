/** Scans, converts and compares batches of values, in PyTorch or in Java. */
package dev.zdoctor.engine;
