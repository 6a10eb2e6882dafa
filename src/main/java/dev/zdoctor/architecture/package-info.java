/** Works out from a config which tensors a model has, and what loaders call them. */
package dev.zdoctor.architecture;
