package dev.zdoctor.architecture.blueprint;

/** Declares the tensors of a model, or of a part of one. */
@FunctionalInterface
public interface Part {
  void declare(Node node, Settings config);
}
