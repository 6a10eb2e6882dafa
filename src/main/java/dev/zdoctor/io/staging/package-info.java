/** Replaces files in a folder so that a stop at any moment loses nothing. */
package dev.zdoctor.io.staging;
