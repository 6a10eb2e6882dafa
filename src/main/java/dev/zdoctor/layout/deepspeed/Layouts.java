package dev.zdoctor.layout.deepspeed;

import dev.zdoctor.layout.SourceBuilder;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Source;
import java.util.List;

/** Every layout; the first that recognises a tag reads it. */
public final class Layouts {
  private static final String USE_DEEPSPEED =
      "Keep the shards, and load them with DeepSpeed to export the model.";
  private static final List<Layout> ALL =
      List.of(
          new RefusedLayout(
              "layer_\\d+-model_.*states\\.pt", "a pipeline-parallel checkpoint", USE_DEEPSPEED),
          new RefusedLayout(
              ".*expert_\\d+_mp_rank_.*", "a DeepSpeed MoE checkpoint", USE_DEEPSPEED),
          new RefusedLayout("zero", "a universal checkpoint", USE_DEEPSPEED),
          new RefusedLayout(
              "mp_rank_\\d+_model_states\\.pt.*",
              "a checkpoint of ZeRO stage 0, 1 or 2",
              USE_DEEPSPEED),
          new Stage3Layout());

  private Layouts() {}

  public static Source read(Tag tag) {
    SourceBuilder source = new SourceBuilder(Source.Kind.SHARDS, tag.folder());
    try {
      return ALL.stream()
          .filter(layout -> layout.recognises(tag))
          .findFirst()
          .orElseThrow(
              () ->
                  new Fault(
                      Census.missing(
                          tag, tag.folder() + " holds no rank files.", List.of(tag.folder()))))
          .read(tag, source);
    } catch (Fault fault) {
      source.add(fault.finding());
      return source.failed();
    }
  }
}
