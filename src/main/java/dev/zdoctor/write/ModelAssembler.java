package dev.zdoctor.write;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.Locate;
import dev.zdoctor.check.ShardCheck;
import dev.zdoctor.check.SourceResult;
import dev.zdoctor.check.Subject;
import dev.zdoctor.check.TieCheck;
import dev.zdoctor.check.TokenCheck;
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
import java.util.stream.Stream;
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
  public static final ModelAssembler PLAIN = new ModelAssembler(false, false, null, false, null);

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

  /** Empty if the report was given a reason not to write. */
  public Optional<OutputModel> of(
      Subject given, Source source, DType dtype, Report.Builder report) {
    if (!source.readable()) {
      Checks.judge(given, source).addTo(report);
      return Optional.empty();
    }
    Source baseModel = base == null ? null : Locate.model(base, "--base");
    Subject subject = baseModel == null ? given : given.withConfigOf(baseModel);
    Draft draft = new Draft(subject, source, dtype);
    boolean peft = AdapterFiles.holdsAdapter(subject.checkpoint(), source);
    requireEffect(source, peft);
    if (baseModel != null) {
      draft.nameAs(baseModel);
    }
    // An adapter file was chosen by its name already.
    String wanted = source.kind() == Source.Kind.SHARDS ? adapter : null;
    boolean usable =
        mergeLora
            ? new AdapterAssembler(subject, source, baseModel, draft, report)
                .merge(wanted, keepNames)
            : (peft && !keepNames)
                ? new AdapterAssembler(subject, source, baseModel, draft, report)
                    .extract(wanted, excludeFrozen)
                : model(subject, source, baseModel, peft, draft, report);
    return usable && !report.blocked() ? Optional.of(draft.finish(report)) : Optional.empty();
  }

  private boolean model(
      Subject subject,
      Source source,
      @Nullable Source baseModel,
      boolean peft,
      Draft draft,
      Report.Builder report) {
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
                    .complete(
                        source.tensors(), requireNonNull(baseModel), source.mayLackFrozen(), report)
                    .tensors())
            : source;
    // The names of a PEFT model in memory are no config's.
    Subject held = peft ? subject.withoutConfig() : subject;
    SourceResult judgement =
        source.kind() == Source.Kind.SHARDS
            ? ShardCheck.judgeModel(held, whole, excludeFrozen)
            : Checks.judge(subject, source);
    if (!accept(judgement, report)) {
      return false;
    }
    Stream.of(new TokenCheck(), new TieCheck()).forEach(check -> check.run(held, report));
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
    draft.addModel(kept, held.config());
    return true;
  }

  /**
   * Reports the judgement, in which whatever rewriting cures is a warning. Returns whether the
   * source has its weights.
   */
  static boolean accept(SourceResult judgement, Report.Builder report) {
    boolean empty = judgement.has(Code.EMPTY_TENSOR);
    judgement
        .changing(finding -> finding.code().kind() == Code.Kind.BESIDE && !empty, Finding::softened)
        .addTo(report);
    return !empty && judgement.findings().stream().noneMatch(Finding::blocks);
  }
}
