/** Moves tensor data through the engine, and verifies each byte that it reads. */
package dev.zdoctor.stream;
