package dev.zdoctor.architecture.blueprint;

/** A sound config asks for something that no family describes. The message is a clause. */
public final class Undescribed extends RuntimeException {
  public Undescribed(String reason) {
    super(reason);
  }
}
