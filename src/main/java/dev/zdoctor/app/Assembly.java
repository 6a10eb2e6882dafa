package dev.zdoctor.app;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.Judgement;
import dev.zdoctor.check.Peft;
import dev.zdoctor.check.ShardCheck;
import dev.zdoctor.check.Subject;
import dev.zdoctor.check.TieCheck;
import dev.zdoctor.check.TokenCheck;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.plan.LoaderNames;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides what to make of a source: its names, dtypes and companion files. It reads no tensor data.
 *
 * @param base the model that training started from
 * @param adapter the adapter to merge, where there are several
 */
public record Assembly(
    boolean keepNames,
    boolean excludeFrozen,
    @Nullable Path base,
    boolean mergeLora,
    @Nullable String adapter) {
  public static final Assembly PLAIN = new Assembly(false, false, null, false, null);

  /** Empty if the report was given a reason not to write. */
  Optional<Product> of(Subject given, Source source, DType dtype, Report.Builder report) {
    if (!source.readable()) {
      Checks.judge(given, source).addTo(report);
      return Optional.empty();
    }
    Source baseModel = base == null ? null : Locate.model(base, "--base");
    Subject subject = baseModel == null ? given : given.withConfigOf(baseModel);
    Draft draft = new Draft(subject, source, dtype);
    boolean peft = Peft.holdsAdapter(subject.checkpoint(), source);
    if (mergeLora && !peft) {
      throw new Fault(
          Code.BAD_USAGE,
          source.location() + " holds no LoRA adapter to merge.",
          "Leave out --merge-lora.");
    }
    boolean usable =
        mergeLora
            ? new AdapterAssembly(subject, source, baseModel, draft, report)
                .merge(adapter, keepNames)
            : (peft && !keepNames)
                ? new AdapterAssembly(subject, source, baseModel, draft, report).extract()
                : model(subject, source, baseModel, peft, draft, report);
    return usable && !report.blocked() ? Optional.of(draft.finish()) : Optional.empty();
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
    Judgement judgement =
        source.kind() == Source.Kind.SHARDS
            ? ShardCheck.judgeModel(held, whole, excludeFrozen)
            : Checks.judge(subject, source);
    if (!accept(judgement, report)) {
      return false;
    }
    Stream.of(new TokenCheck(), new TieCheck()).forEach(check -> check.run(held, report));
    draft.addModel(
        LoaderNames.apply(whole.tensors(), held.config(), keepNames).stream()
            .filter(tensor -> !excludeFrozen || tensor.role() != Tensor.Role.FROZEN)
            .toList(),
        held.config());
    return true;
  }

  /**
   * Reports the judgement, in which whatever rewriting cures is a warning. Returns whether the
   * source has its weights.
   */
  static boolean accept(Judgement judgement, Report.Builder report) {
    boolean empty = judgement.has(Code.EMPTY_TENSOR);
    judgement
        .changing(finding -> finding.code().kind() == Code.Kind.BESIDE && !empty, Finding::softened)
        .addTo(report);
    return !empty && judgement.findings().stream().noneMatch(Finding::blocks);
  }
}
