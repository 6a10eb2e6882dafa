package dev.zdoctor.write;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.Judge;
import dev.zdoctor.check.Locate;
import dev.zdoctor.check.ShardCheck;
import dev.zdoctor.check.SourceResult;
import dev.zdoctor.check.Subject;
import dev.zdoctor.checkpoint.AdapterFiles;
import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Report;
import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Source;
import dev.zdoctor.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Decides what to make of a source: its names, dtypes and companion files. It reads no tensor data.
 *
 * @param base the model that training started from
 * @param adapter the adapter to write or merge, where there are several
 */
public record ModelAssembler(
    boolean keepNames,
    boolean excludeFrozen,
    @Nullable Path base,
    boolean mergeLora,
    @Nullable String adapter) {
  /** The whole model or adapter, under the names that loaders want. */
  public static ModelAssembler forLoaders(@Nullable Path base) {
    return new ModelAssembler(
        /* keepNames= */ false,
        /* excludeFrozen= */ false,
        base,
        /* mergeLora= */ false,
        /* adapter= */ null);
  }

  /** The source that these options mean. Throws a fault if there is none, or more than one. */
  public Source sourceIn(Checkpoint checkpoint) {
    Source main = checkpoint.main();
    if (main.kind() == Source.Kind.SHARDS) {
      return main;
    }
    Map<String, Source> files = new TreeMap<>();
    AdapterFiles.allFiles(checkpoint)
        .forEach(
            rivals -> files.put(AdapterFiles.nameOf(checkpoint, rivals.get(0)), rivals.get(0)));
    if (files.isEmpty()
        || (checkpoint.adapter().isPresent()
            && (adapter == null
                || (!files.containsKey(adapter)
                    && Disk.trueName(checkpoint.folder()).equals(adapter))))) {
      return main;
    }
    return requireNonNull(files.get(AdapterAssembler.choose(files.keySet(), adapter)));
  }

  /** An option takes effect or is refused. */
  private void requireEffect(Source source, boolean peft) {
    if (!peft && (mergeLora || adapter != null)) {
      throw new Fault(
          Code.BAD_USAGE,
          source.location() + " holds no LoRA adapter.",
          "Leave out " + (mergeLora ? "--merge-lora." : "--adapter."));
    }
    if (adapter != null && keepNames && !mergeLora) {
      throw new Fault(
          Code.BAD_USAGE,
          "--keep-names writes every adapter's tensors as they are, so --adapter cannot choose"
              + " one.",
          "Leave out one of the two.");
    }
    if (excludeFrozen && mergeLora) {
      throw new Fault(
          Code.BAD_USAGE,
          "A merge needs the frozen weights, which --exclude-frozen-parameters leaves out.",
          "Leave out one of the two.");
    }
    if (excludeFrozen && (source.training() == null || !source.training().tellsFrozen())) {
      throw new Fault(
          Code.BAD_USAGE,
          source.location() + " does not record which parameters were frozen.",
          "Leave out --exclude-frozen-parameters.");
    }
  }

  /** Judges the source, and plans its tensors and companions. */
  public Assembled assemble(Judge given, Source source, DType dtype, Report.Builder report) {
    if (!source.readable()) {
      given.result(source).addTo(report);
      return new Assembled.Refused(source.findings().stream().filter(Finding::isError).toList());
    }
    Source baseModel = base == null ? null : Locate.model(base, "--base");
    Judge judge = baseModel == null ? given : given.under(given.subject().configOr(baseModel));
    Draft draft = new Draft(judge.subject(), source, dtype, report);
    boolean peft = AdapterFiles.holdsAdapter(judge.checkpoint(), source);
    requireEffect(source, peft);
    Optional.ofNullable(judge.subject().reference())
        .or(() -> Optional.ofNullable(baseModel))
        .ifPresent(draft::nameAs);
    // An adapter file was chosen by its name already.
    String wanted = source.kind() == Source.Kind.SHARDS ? adapter : null;
    AdapterAssembler adapters =
        new AdapterAssembler(judge.subject(), source, baseModel, draft, report);
    if (mergeLora) {
      return draft.finish(adapters.merge(wanted, keepNames));
    }
    return draft.finish(
        (peft && !keepNames)
            ? adapters.extract(wanted, excludeFrozen)
            : model(judge, source, baseModel, peft, draft));
  }

  private boolean model(
      Judge judge, Source source, @Nullable Source baseModel, boolean peft, Draft draft) {
    Subject subject = judge.subject();
    if (source.kind() == Source.Kind.EXPORT && subject.isQuantized(source.tensors())) {
      throw Fault.about(
          Code.UNSUPPORTED_LAYOUT,
          source.location(),
          "is quantized, and changing the dtype of its scales or packed values would spoil it",
          "Use the model from before it was quantized.");
    }
    boolean fills =
        baseModel != null && !excludeFrozen && !peft && source.kind() == Source.Kind.SHARDS;
    Source whole =
        fills
            ? source.completedBy(
                draft
                    .complete(source.tensors(), requireNonNull(baseModel), source.mayLackFrozen())
                    .tensors())
            : source;
    // The names of a PEFT model in memory are no config's.
    Subject held = peft ? subject.withConfig(null) : subject;
    SourceResult result =
        source.kind() == Source.Kind.SHARDS && (fills || excludeFrozen || peft)
            ? ShardCheck.judgeModel(held, whole, excludeFrozen)
            : judge.result(source);
    if (!draft.accept(result)) {
      return false;
    }
    draft.found().addAll(Checks.ofConfig(held));
    List<Tensor> named = draft.named(whole.tensors(), held.config(), keepNames);
    List<Tensor> kept =
        named.stream()
            .filter(tensor -> !excludeFrozen || tensor.role() != Tensor.Role.FROZEN)
            .toList();
    long unwritten =
        excludeFrozen
            ? named.stream()
                .filter(tensor -> tensor.role() == Tensor.Role.FROZEN && !tensor.isPlaceholder())
                .count()
            : 0;
    if (unwritten > 0) {
      draft.note(
          "The output lacks "
              + Words.count(unwritten, "frozen tensor")
              + " that "
              + source.name()
              + " has.");
    }
    draft.addModel(
        draft.withPredictionLayers(kept, excludeFrozen ? null : baseModel, held.config()),
        held.config());
    return true;
  }
}
