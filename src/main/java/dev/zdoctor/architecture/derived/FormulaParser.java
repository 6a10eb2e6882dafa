package dev.zdoctor.architecture.derived;

import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.io.Numeral;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a formula. Tables are zdoctor's own, so a malformed one is a bug. */
final class FormulaParser {
  private static final Pattern TOKEN =
      Pattern.compile("\"[^\"]*\"|\\d[\\d.]*(e[-+]?\\d+)?|[\\w.]+|//|\\*\\*|[=!<>]=|\\S");

  /** From the loosest to the tightest. */
  private static final List<Set<String>> OPERATORS =
      List.of(
          Set.of("==", "!=", "<", "<=", ">", ">=", "in"),
          Set.of("+", "-"),
          Set.of("*", "/", "//", "%"),
          Set.of("**"));

  private final Deque<String> tokens = new ArrayDeque<>();

  private FormulaParser(String text) {
    for (Matcher token = TOKEN.matcher(text); token.find(); ) {
      tokens.add(token.group());
    }
  }

  static Formula parse(String text) {
    FormulaParser parser = new FormulaParser(text);
    Formula formula = parser.formula();
    if (!parser.tokens.isEmpty()) {
      throw new IllegalStateException("a table has more than a formula in " + text);
    }
    return formula;
  }

  private Formula formula() {
    Formula yes = either();
    if (!take("if")) {
      return yes;
    }
    Formula condition = either();
    expect("else");
    return new Formula.Choice(condition, yes, formula());
  }

  private Formula either() {
    Formula left = both();
    return take("or") ? new Formula.Choice(left, left, either()) : left;
  }

  private Formula both() {
    Formula left = negation();
    return take("and") ? new Formula.Choice(left, both(), left) : left;
  }

  private Formula negation() {
    return take("not") ? new Formula.Call("not", List.of(negation())) : operation(0);
  }

  private Formula operation(int level) {
    if (level == OPERATORS.size()) {
      return subscripted();
    }
    Formula left = operation(level + 1);
    while (!tokens.isEmpty() && OPERATORS.get(level).contains(tokens.getFirst())) {
      left = new Formula.Call(tokens.removeFirst(), List.of(left, operation(level + 1)));
    }
    return left;
  }

  private Formula subscripted() {
    Formula owner = atom();
    while (take("[")) {
      owner = new Formula.Call("[]", List.of(owner, formula()));
      expect("]");
    }
    return owner;
  }

  private Formula atom() {
    String token = tokens.removeFirst();
    return switch (token) {
      case "(" -> rest(new ArrayList<>(), ")").get(0);
      case "[" -> list();
      case "-" -> new Formula.Call("-", List.of(new Formula.Constant(Size.of(0)), atom()));
      case "True", "False" -> new Formula.Constant(token.equals("True"));
      case "None" -> new Formula.Constant(PythonValues.NONE);
      case "fold" -> fold();
      default -> word(token);
    };
  }

  private Formula word(String token) {
    if (token.startsWith("\"")) {
      return new Formula.Constant(token.substring(1, token.length() - 1));
    }
    if (Character.isDigit(token.charAt(0))) {
      return new Formula.Constant(PythonValues.of(new Numeral(token), List.of()));
    }
    return take("(")
        ? new Formula.Call(token, rest(new ArrayList<>(), ")"))
        : new Formula.Name(token);
  }

  private Formula list() {
    List<Formula> items = new ArrayList<>();
    if (!tokens.getFirst().equals("]")) {
      items.add(formula());
    }
    if (!take("for")) {
      return new Formula.Call("list", rest(items, "]"));
    }
    String counter = tokens.removeFirst();
    expect("in", "range", "(");
    Formula count = formula();
    expect(")", "]");
    return new Formula.Each(items.get(0), counter, count);
  }

  private Formula fold() {
    expect("(");
    Formula count = formula();
    expect(",");
    Formula first = formula();
    expect(",", "lambda");
    String counter = tokens.removeFirst();
    expect(",");
    String soFar = tokens.removeFirst();
    expect(":");
    Formula step = formula();
    expect(")");
    return new Formula.Fold(count, first, counter, soFar, step);
  }

  private List<Formula> rest(List<Formula> items, String end) {
    while (!take(end)) {
      if (!items.isEmpty()) {
        expect(",");
      }
      items.add(formula());
    }
    return items;
  }

  private boolean take(String token) {
    return token.equals(tokens.peekFirst()) && tokens.remove(token);
  }

  private void expect(String... wanted) {
    for (String token : wanted) {
      if (!take(token)) {
        throw new IllegalStateException("a table lacks " + token + " before " + tokens);
      }
    }
  }
}
