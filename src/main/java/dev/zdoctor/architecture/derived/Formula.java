package dev.zdoctor.architecture.derived;

import java.util.List;

/** An expression of a table, in a small part of Python's syntax. */
sealed interface Formula {
  record Constant(Object value) implements Formula {}

  /** A counter, a config field, or a value that the table names. */
  record Name(String name) implements Formula {}

  /** A function or an operator, with operands that are all evaluated. */
  record Call(String function, List<Formula> arguments) implements Formula {}

  /** Python's conditional. Its {@code and} and {@code or} are one too. */
  record Choice(Formula condition, Formula yes, Formula no) implements Formula {}

  record Each(Formula item, String counter, Formula count) implements Formula {}

  /** What {@code soFar} is after {@code count} steps from {@code first}. */
  record Fold(Formula count, Formula first, String counter, String soFar, Formula step)
      implements Formula {}
}
