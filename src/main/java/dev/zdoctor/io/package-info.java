/** Reads and writes bytes, files and JSON, whatever they mean. */
package dev.zdoctor.io;
