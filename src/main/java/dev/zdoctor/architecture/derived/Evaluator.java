package dev.zdoctor.architecture.derived;

import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.architecture.blueprint.Undescribed;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Works out a table's formulas for one config. */
final class Evaluator {
  private final Table table;
  private final Fields config;
  private final Work work;
  private final Map<String, Object> known = new HashMap<>();

  Evaluator(Table table, Fields config, Work work) {
    this.table = table;
    this.config = config;
    this.work = work;
  }

  Object value(String formula) {
    return value(table.formula(formula));
  }

  boolean holds(String formula) {
    return PythonValues.isTrue(value(formula));
  }

  /** Does the action once for each value of the counter. */
  void repeat(String counter, Size count, Runnable action) {
    for (long number = 0; number < count.value(); number++) {
      with(counter, Size.of(number), action);
    }
  }

  private Object value(Formula formula) {
    work.steps(1);
    if (formula instanceof Formula.Name name) {
      return named(name.name());
    }
    if (formula instanceof Formula.Call call) {
      return call(call);
    }
    if (formula instanceof Formula.Choice choice) {
      Object condition = value(choice.condition());
      Formula arm = PythonValues.isTrue(condition) ? choice.yes() : choice.no();
      return arm.equals(choice.condition()) ? condition : value(arm);
    }
    if (formula instanceof Formula.Each each) {
      List<Object> items = new ArrayList<>();
      repeat(
          each.counter(),
          PythonValues.size(value(each.count())),
          () -> items.add(value(each.item())));
      return items;
    }
    if (formula instanceof Formula.Fold fold) {
      Object[] soFar = {value(fold.first())};
      repeat(
          fold.counter(),
          PythonValues.size(value(fold.count())),
          () -> with(fold.soFar(), soFar[0], () -> soFar[0] = value(fold.step())));
      return soFar[0];
    }
    return ((Formula.Constant) formula).value();
  }

  private Object call(Formula.Call call) {
    List<Object> arguments = new ArrayList<>();
    for (Formula argument : call.arguments()) {
      arguments.add(value(argument));
      work.steps(
          call.function().equals("[]")
              ? 0
              : PythonValues.length(arguments.get(arguments.size() - 1)));
    }
    if (call.function().equals("*") && arguments.get(0) instanceof List<?> items) {
      long times =
          Math.min(Math.max(0, PythonValues.size(arguments.get(1)).value()), Integer.MAX_VALUE);
      work.steps(times * Math.max(1, items.size()));
      return Functions.apply("flatten", List.of(Collections.nCopies((int) times, items)));
    }
    if (call.function().equals("flatten")) {
      PythonValues.items(arguments.get(0)).forEach(items -> work.steps(PythonValues.length(items)));
    }
    return call.function().equals("stated")
        ? config.states(PythonValues.text(arguments.get(0)))
        : Functions.apply(call.function(), arguments);
  }

  private Object named(String name) {
    Object value = known.get(name);
    if (value == null) {
      value = workedOut(name);
      known.put(name, value);
    }
    return value;
  }

  private Object workedOut(String name) {
    if (name.equals("in_transformers_4")) {
      return work.reading().legacy();
    }
    if (name.equals("config_from_4")) {
      return config.isFrom4();
    }
    Optional<Evaluator> other = ofOtherType(Table.before(name, "."));
    if (other.isPresent() && !name.endsWith(".model_type") && name.contains(".")) {
      // What this table works out about a section holds only for the section's usual type.
      if (table.lets().containsKey(name)) {
        throw new Undescribed("its " + Table.before(name, ".") + " is not of the usual type");
      }
      return other.get().named(Table.after(name, "."));
    }
    String formula = table.lets().get(name);
    return formula != null ? value(formula) : field(name);
  }

  private Object field(String name) {
    Table.Default standard = table.defaults().get(name);
    String label = config.label(name);
    Object value;
    if (config.states(name)) {
      work.read(label, standard == null ? "" : standard.type(), config.get(name));
      value = PythonValues.of(config.get(name).value(), List.of(label));
    } else if (standard != null) {
      value = value(standard.formula());
    } else {
      throw new Undescribed(
          name.equals("unknown")
              ? "a part of it could not be derived from transformers"
              : "its config has no " + label);
    }
    if (value instanceof Size size && size.fields().isEmpty()) {
      return new Size(size.value(), List.of(label), true);
    }
    return value instanceof Boolean on ? work.reading().note(label, on) : value;
  }

  /**
   * For a section that holds a model of another type than usual, whose own table has its defaults.
   */
  Optional<Evaluator> ofOtherType(String section) {
    Table.Default usual = table.defaults().get(section + ".model_type");
    Optional<String> type =
        usual == null ? Optional.empty() : config.get(section + ".model_type").text();
    if (usual == null || type.isEmpty() || type.get().equals(value(usual.formula()))) {
      return Optional.empty();
    }
    return Table.of(type.get()).map(inner -> new Evaluator(inner, config.section(section), work));
  }

  private void with(String name, Object value, Runnable action) {
    work.steps(1);
    Object outer = known.put(name, value);
    action.run();
    known.compute(name, (unused, inner) -> outer);
  }
}
