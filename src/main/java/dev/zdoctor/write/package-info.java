/** Plans a model's files from a source, writes them and publishes them. */
package dev.zdoctor.write;
