package dev.zdoctor.architecture.blueprint;

/** A composite model holds a part of a type that no family describes. */
public final class UnknownPart extends RuntimeException {
  public UnknownPart(String modelType) {
    super("it holds a model of type " + modelType + ", which zdoctor does not know");
  }
}
