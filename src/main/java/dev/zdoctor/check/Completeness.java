package dev.zdoctor.check;

import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Coverage;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Recipe;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.model.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Finds trained tensors that the shards have and the export beside them lacks, where no config can
 * show it.
 */
final class Completeness {
  private Completeness() {}

  static Judgement against(Subject subject, Judgement judgement) {
    Checkpoint checkpoint = subject.checkpoint();
    Source shards = checkpoint.shards();
    Source export = judgement.source();
    boolean adapter = export.kind() == Source.Kind.ADAPTER;
    if (shards == null
        || !shards.readable()
        || !judgement.sound()
        || (!adapter && judgement.coverage() == Coverage.EXACT)
        || adapter != Peft.isIn(checkpoint, shards)) {
      return judgement;
    }
    List<Tensor> saved = Checks.comparableTo(export, shards, checkpoint);
    Comparison comparison =
        Comparison.ofShapes(
            saved, Checks.comparableTo(shards, export, checkpoint), subject.config());
    Set<String> trained =
        saved.stream()
            .filter(tensor -> tensor.role() == Tensor.Role.TRAINED && !tensor.isAlias())
            .map(Tensor::name)
            .collect(Collectors.toSet());
    Set<String> exported = export.tensors().stream().map(Tensor::name).collect(Collectors.toSet());
    saved.forEach(
        tensor -> {
          if (tensor.recipe() instanceof Recipe.Alias alias && exported.contains(tensor.name())) {
            trained.remove(alias.original().name());
          }
        });
    // Names that only the export has may be the same tensors, renamed on saving.
    List<String> absent =
        comparison.onlyRight().isEmpty() || adapter
            ? comparison.onlyLeft().stream().filter(trained::contains).toList()
            : List.of();
    List<Finding> findings = new ArrayList<>(judgement.findings());
    if (!absent.isEmpty()) {
      Finding finding =
          finding(
              Code.MISSING_TENSOR,
              export,
              "lacks "
                  + Words.count(absent.size(), "tensor")
                  + " that "
                  + shards.name()
                  + " has trained",
              absent,
              checkpoint);
      // PEFT itself leaves out what was trained beside the adapter, and the adapter loads all the
      // same.
      findings.add(
          adapter && absent.stream().noneMatch(name -> name.contains(".lora_"))
              ? finding
                  .softened()
                  .withFix("Before you delete the shards:\n" + checkpoint.command("consolidate"))
              : finding);
    }
    if (!comparison.reshaped().isEmpty()) {
      findings.add(
          finding(
              Code.SHAPE_MISMATCH,
              export,
              "has "
                  + Words.count(comparison.reshaped().size(), "tensor")
                  + " in another shape than "
                  + shards.name(),
              comparison.reshaped(),
              checkpoint));
    }
    return judgement.with(findings);
  }

  private static Finding finding(
      Code code, Source export, String problem, List<String> names, Checkpoint checkpoint) {
    return Finding.error(
            code,
            export.name() + " " + problem + ": " + Words.examples(names) + ".",
            checkpoint.command("repair"))
        .inFile(export.location())
        .aboutTensors(names);
  }
}
