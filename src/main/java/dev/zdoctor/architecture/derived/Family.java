package dev.zdoctor.architecture.derived;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.architecture.blueprint.PredictionLayers;
import dev.zdoctor.architecture.blueprint.Reading;
import dev.zdoctor.io.JsonValue;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The classes that transformers has for one {@code model_type}, as its table gives them. */
public final class Family {
  /**
   * Older releases saved these, and no loader has a use for them. The last two are tables of sines.
   */
  private static final String LEFTOVERS =
      "(^|\\.)(rotary_emb(ed)?\\.inv_freq|position_ids|(embed_positions|pos_sinusoidal_embed)\\.weights)$";

  private final Table table;

  private Family(Table table) {
    this.table = table;
  }

  public static Optional<Family> of(String modelType) {
    return Table.of(modelType).map(Family::new);
  }

  /** The likeliest comes first. */
  public List<String> classes() {
    return List.copyOf(table.classes().keySet());
  }

  /** Whether transformers has the class, and the table does not. */
  public boolean lacks(String className) {
    return table.facts().contains(new Table.Line("lacks", className, List.of()));
  }

  /**
   * Draws one of {@link #classes}. Throws a fault if no model can be built from the config, or
   * {@link Undescribed}.
   */
  public Blueprint blueprint(String className, Reading reading, Map<?, ?> config) {
    Table.Line declared = requireNonNull(table.classes().get(className));
    Drawing drawing = new Drawing();
    drawing.leftovers.add(LEFTOVERS);
    drawing.leftovers.add(PredictionLayers.pattern(new JsonValue(config)));
    Work work = new Work(reading);
    try {
      new Rows(table, Fields.of(config), Rows.Place.TOP, drawing, work).declare(declared);
      return drawing.finish(className, Table.after(declared.rest(), " "), reading);
    } catch (ArithmeticException | IllegalArgumentException failure) {
      throw work.explain(failure);
    }
  }
}
