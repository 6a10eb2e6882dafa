package dev.zdoctor.write;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.check.AdapterCheck;
import dev.zdoctor.check.AdapterPlacement;
import dev.zdoctor.check.ShardCheck;
import dev.zdoctor.check.SourceResult;
import dev.zdoctor.check.Subject;
import dev.zdoctor.checkpoint.AdapterFiles;
import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.checkpoint.ModelFiles;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Coverage;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Report;
import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import dev.zdoctor.lora.Adapter;
import dev.zdoctor.lora.AdapterConfig;
import dev.zdoctor.lora.AdapterMerge;
import dev.zdoctor.lora.PeftModel;
import dev.zdoctor.lora.Rivals;
import dev.zdoctor.tensor.Source;
import dev.zdoctor.tensor.Tensor;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes an adapter folder, or a merged model, of a PEFT checkpoint. Each method returns whether
 * there is one to write.
 */
record AdapterAssembler(
    Subject subject, Source source, @Nullable Source base, Draft draft, Report.Builder report) {

  boolean extract(@Nullable String wanted, boolean excludeFrozen) {
    PeftModel all = model(true);
    PeftModel model = wanted == null ? all : only(all, wanted);
    if (!draft.accept(judge(model))) {
      return false;
    }
    model
        .adapters()
        .forEach(
            (name, tensors) ->
                draft.addAdapter(
                    name,
                    tensors.stream()
                        .filter(
                            tensor ->
                                !excludeFrozen
                                    || tensor.role() != Tensor.Role.FROZEN
                                    || tensor.name().contains(".lora_"))
                        .toList()));
    noteOthers(all, model);
    if (source.kind() == Source.Kind.ADAPTER) {
      subject
          .checkpoint()
          .export()
          .ifPresent(
              export ->
                  draft.note(
                      "The base model in "
                          + export.name()
                          + " is not in the output. To write the two as one, add --merge-lora and"
                          + " --base."));
    }
    List<String> others =
        model.base().stream()
            .filter(
                tensor -> tensor.role() == Tensor.Role.TRAINED && !tensor.name().endsWith(".bias"))
            .map(Tensor::name)
            .toList();
    if (!others.isEmpty()) {
      draft.note(
          "The adapter file also holds "
              + Words.count(others.size(), "other trained tensor")
              + ": "
              + Words.examples(others)
              + ". PEFT loads those that the base model has a place for.");
    }
    if (base == null
        && model.base().stream()
            .anyMatch(tensor -> tensor.role() == Tensor.Role.FROZEN && !tensor.isPlaceholder())) {
      draft.note(
          "The frozen base weights are not in the adapter. If you changed them before training, as"
              + " by adding tokens, use --merge-lora before you delete the shards.");
    }
    return true;
  }

  boolean merge(@Nullable String wanted, boolean keepNames) {
    PeftModel all = model(false);
    PeftModel model = all.adapters().isEmpty() ? all : only(all, wanted);
    SourceResult result = judge(model);
    // The adapter's sizes are checked below, against the base that it is merged into.
    boolean usable =
        draft.accept(
            new SourceResult(source, result.findings(), Coverage.EXACT, source.unchecked()));
    if (!usable || draft.found().hasError()) {
      report.shapes(result.coverage());
      return false;
    }
    String name = model.adapters().keySet().iterator().next();
    noteOthers(all, model);
    AdapterConfig adapterConfig = AdapterFiles.config(subject.checkpoint(), name);
    AdapterMerge merge =
        new AdapterMerge(
            Adapter.of(requireNonNull(model.adapters().get(name))),
            adapterConfig,
            subject.config());
    merge.requireMergeable();
    AdapterPlacement placement =
        AdapterPlacement.of(
            merge.adapter(),
            adapterConfig,
            base == null ? List.of() : base.tensors(),
            subject.config());
    draft.found().addAll(placement.findings());
    if (draft.found().hasError()) {
      return false;
    }
    AdapterMerge.Merged merged = merge.into(wholeBase(model, merge));
    draft.requireEqual(merged.rivals());
    List<Tensor> tensors =
        merged.tensors().stream()
            .map(tensor -> isPartial() ? placement.asInBase(tensor) : tensor)
            .toList();
    ModelConfig config =
        subject.config() != null && merged.untied() ? subject.config().untied() : subject.config();
    if (merged.untied()) {
      draft.note(
          "The adapter changed one side of a tied weight, so both sides are stored and"
              + " tie_word_embeddings is false.");
    }
    draft.accept(
        ShardCheck.judgeModel(subject.withConfig(config), source.completedBy(tensors), false));
    draft.addModel(
        draft.withPredictionLayers(draft.named(tensors, config, keepNames), base, config), config);
    return true;
  }

  private boolean isPartial() {
    return source.frozenExcluded() || source.kind() == Source.Kind.ADAPTER;
  }

  private List<Tensor> wholeBase(PeftModel model, AdapterMerge merge) {
    List<Tensor> tensors = merge.withNeeds(model.base());
    boolean partial = isPartial();
    if (subject.isQuantized(tensors) || (base != null && subject.isQuantized(base.tensors()))) {
      throw merge.refusal("LoRA on a quantized base");
    }
    if (base != null) {
      BaseWeights filled = draft.complete(tensors, base, partial || source.mayLackFrozen());
      Optional<String> alteration = merge.config().baseAlteration();
      if (alteration.isPresent()
          && merge.adapter().modules().keySet().stream()
              .anyMatch(module -> filled.taken().contains(module + ".weight"))) {
        throw merge.refusal(
            "LoRA initialised with "
                + alteration.get()
                + ", which changed the base weights in a way that was not saved");
      }
      tensors = filled.tensors();
    }
    Set<String> replaced =
        merge.adapter().replacements().stream()
            .map(tensor -> PeftModel.baseName(tensor.name()))
            .collect(Collectors.toSet());
    List<String> absent =
        tensors.stream()
            .filter(Tensor::isPlaceholder)
            .map(Tensor::name)
            .filter(name -> !replaced.contains(name))
            .toList();
    if (!absent.isEmpty() || (partial && base == null)) {
      throw new Fault(
          Finding.error(
                  Code.FROZEN_NOT_SAVED,
                  source.name()
                      + " does not hold the frozen base weights that a merge needs"
                      + (base == null ? "." : ", and --base lacks " + Words.examples(absent) + "."),
                  "Add --base DIR, with the folder of "
                      + merge.config().baseModel().orElse("the model that training started from")
                      + ".")
              .inFile(source.location())
              .aboutTensors(absent));
    }
    return tensors;
  }

  private PeftModel model(boolean keepSideFile) {
    if (source.kind() == Source.Kind.SHARDS) {
      return AdapterFiles.model(subject.checkpoint(), source, base);
    }
    // LLaVA's loader takes the side file first, so that the adapter has the last word.
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    Path side = source.location().resolveSibling(ModelFiles.ADAPTER_SIDE_FILE);
    Stream.concat(
            Disk.exists(side) ? draft.includeSideFile(side, keepSideFile).stream() : Stream.empty(),
            Rivals.requireNone(AdapterFiles.underFileNames(source)).stream())
        .forEach(tensor -> tensors.put(tensor.name(), tensor));
    return new PeftModel(
        Map.of(AdapterFiles.nameOf(subject.checkpoint(), source), List.copyOf(tensors.values())),
        List.of());
  }

  private SourceResult judge(PeftModel model) {
    return source.kind() == Source.Kind.SHARDS
        ? AdapterCheck.judgeShards(subject, source, model)
        : AdapterCheck.judge(subject, source);
  }

  private static PeftModel only(PeftModel model, @Nullable String wanted) {
    String name = choose(model.adapters().keySet(), wanted);
    return new PeftModel(Map.of(name, requireNonNull(model.adapters().get(name))), model.base());
  }

  private void noteOthers(PeftModel all, PeftModel written) {
    Checkpoint checkpoint = subject.checkpoint();
    Set<String> others = new TreeSet<>(all.adapters().keySet());
    AdapterFiles.allFiles(checkpoint)
        .forEach(rivals -> others.add(AdapterFiles.nameOf(checkpoint, rivals.get(0))));
    others.removeAll(written.adapters().keySet());
    if (!others.isEmpty()) {
      draft.note(
          "The output leaves out "
              + Words.count(others.size(), "other adapter")
              + ": "
              + Words.examples(others)
              + ". --adapter NAME takes one of them.");
    }
  }

  static String choose(Set<String> names, @Nullable String wanted) {
    if (wanted != null ? !names.contains(wanted) : names.size() > 1) {
      throw new Fault(
          Code.BAD_USAGE,
          "The checkpoint's adapters are " + Words.examples(names) + ".",
          "Say which one to take with --adapter NAME.");
    }
    return wanted != null ? wanted : names.iterator().next();
  }
}
