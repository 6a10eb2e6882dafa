package dev.zdoctor.architecture.derived;

import java.util.ArrayList;
import java.util.List;

/** A tensor's line in a table: its name, its shape, and then marks, each perhaps with a text. */
record Cells(List<String> all) {
  static Cells of(Table.Line line) {
    List<String> all = new ArrayList<>();
    String rest = line.word() + " " + line.rest();
    for (; rest.contains(" ; "); rest = Table.after(rest, " ; ")) {
      all.add(Table.before(rest, " ; "));
    }
    all.add(rest);
    return new Cells(all);
  }

  String name() {
    return all.get(0);
  }

  String shape() {
    return all.get(1);
  }

  boolean has(String mark) {
    return all.lastIndexOf(mark) > 1;
  }

  /** The texts after each such mark. */
  List<String> each(String mark) {
    List<String> found = new ArrayList<>();
    for (String cell : all.subList(2, all.size())) {
      if (cell.startsWith(mark) && cell.startsWith(" ", mark.length())) {
        found.add(cell.substring(mark.length() + 1));
      }
    }
    return found;
  }

  /** The text after a mark that stands at most once, or the empty string. */
  String one(String mark) {
    List<String> found = each(mark);
    return found.isEmpty() ? "" : found.get(0);
  }
}
