/** Turns reports into text, JSON, JUnit XML and annotations. */
package dev.zdoctor.render;
