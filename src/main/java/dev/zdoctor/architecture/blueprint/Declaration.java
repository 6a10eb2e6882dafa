package dev.zdoctor.architecture.blueprint;

/** Declares the tensors of a model, or of a part of one. */
@FunctionalInterface
public interface Declaration {
  void declare(ModuleNode node, Settings config);
}
