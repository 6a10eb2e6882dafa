package dev.zdoctor.architecture.derived;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.ModelClasses;
import dev.zdoctor.architecture.blueprint.ModuleNode;
import dev.zdoctor.architecture.blueprint.Reading;
import dev.zdoctor.architecture.blueprint.Settings;
import dev.zdoctor.architecture.blueprint.Undescribed;
import dev.zdoctor.io.JsonValue;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** The classes of a model type, as its table gives them. */
public final class DerivedFamily implements ModelClasses {

  private final Table table;

  private DerivedFamily(Table table) {
    this.table = table;
  }

  public static Optional<ModelClasses> of(String modelType) {
    return Table.of(modelType).map(DerivedFamily::new);
  }

  @Override
  public List<String> classes() {
    return List.copyOf(table.classes().keySet());
  }

  /**
   * A config that the formulas fail on is undescribed, never wrong, since the fault may be the
   * table's.
   */
  @Override
  public Blueprint blueprint(String className, Reading reading, Map<?, ?> config) {
    Table.Line declared = requireNonNull(table.classes().get(className));
    Settings settings = new Settings(reading, config);
    Family.requireUnpruned(settings);
    ModuleNode root =
        ModuleNode.root(className, reading, Table.after(declared.rest(), " "), config);
    Rows rows = new Rows(new Evaluator(table, reading, config), root);
    try {
      Stream.concat(table.facts().stream(), declared.below().stream())
          .forEach(fact -> rows.apply(fact, table));
      rows.finish(unties(new JsonValue(config)));
    } catch (ArithmeticException | IllegalArgumentException unfit) {
      throw new Undescribed(
          "its config does not fit transformers' formulas: " + unfit.getMessage());
    }
    // transformers 4 saved these tables of sines.
    root.leftovers("embed_positions.weights", "pos_sinusoidal_embed.weights");

    return root.blueprint();
  }

  /** transformers 5 ties some heads whatever the config says, and would hide that one is lost. */
  private static boolean unties(JsonValue config) {
    return Objects.equals(config.get("tie_word_embeddings").value(), false)
        && !Objects.equals(config.get("text_config").get("tie_word_embeddings").value(), true);
  }
}
