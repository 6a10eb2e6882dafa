package dev.zdoctor.architecture.derived;

import dev.zdoctor.architecture.blueprint.Reading;
import dev.zdoctor.architecture.blueprint.Size;
import dev.zdoctor.architecture.blueprint.Undescribed;
import dev.zdoctor.io.JsonValue;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Works out a table's formulas for one config, within a fixed amount of work. */
final class Evaluator {
  private static final long MOST_STEPS = 20_000_000;

  private final Table table;
  private final Reading reading;
  private final JsonValue config;
  private final Map<String, Object> known = new HashMap<>();
  private long steps;

  Evaluator(Table table, Reading reading, Map<?, ?> config) {
    this.table = table;
    this.reading = reading;
    this.config = new JsonValue(config);
  }

  Object value(String formula) {
    return value(table.formula(formula));
  }

  boolean holds(String formula) {
    return PythonValues.isTrue(value(formula));
  }

  /** Does the work once for each value of the counter. */
  void repeat(String counter, Size count, Runnable work) {
    for (long number = 0; number < count.value(); number++) {
      with(counter, Size.of(number), work);
    }
  }

  private Object value(Formula formula) {
    charge(1);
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
      charge(
          call.function().equals("[]")
              ? 0
              : PythonValues.length(arguments.get(arguments.size() - 1)));
    }
    if (call.function().equals("flatten")) {
      PythonValues.items(arguments.get(0)).forEach(items -> charge(PythonValues.length(items)));
    }
    return call.function().equals("stated")
        ? isStated(PythonValues.text(arguments.get(0)))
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
    String formula = table.lets().get(name);
    if (formula != null) {
      return value(formula);
    }
    String standard = table.defaults().get(name);
    if (standard == null && !isStated(name)) {
      throw new Undescribed(
          name.equals("unknown")
              ? "a part of it could not be derived from transformers"
              : "its config has no " + name);
    }
    Object value =
        standard != null && !isStated(name)
            ? value(standard)
            : PythonValues.of(section(name).get(key(name)).value(), List.of(name));
    if (value instanceof Size size) {
      return new Size(size.value(), List.of(name), true);
    }
    return value instanceof Boolean on ? reading.note(name, on) : value;
  }

  private boolean isStated(String field) {
    return section(field).fields().containsKey(key(field));
  }

  private JsonValue section(String field) {
    JsonValue section = config;
    for (String rest = field; rest.contains("."); rest = Table.after(rest, ".")) {
      section = section.get(Table.before(rest, "."));
    }
    return section;
  }

  private static String key(String field) {
    return field.substring(field.lastIndexOf('.') + 1);
  }

  private void with(String name, Object value, Runnable work) {
    charge(1);
    Object outer = known.put(name, value);
    work.run();
    known.compute(name, (unused, inner) -> outer);
  }

  private void charge(long amount) {
    steps += amount;
    if (steps > MOST_STEPS) {
      throw new Undescribed("its config calls for more work than any real model's");
    }
  }
}
