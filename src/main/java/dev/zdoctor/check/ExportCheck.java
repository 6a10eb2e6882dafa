package dev.zdoctor.check;

import dev.zdoctor.check.shape.Scope;
import dev.zdoctor.check.shape.Verdict;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Coverage;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Stored;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.model.Words;
import dev.zdoctor.model.Wrappers;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Whether the weights that a loader would pick can load. */
public final class ExportCheck implements Check {

  @Override
  public void run(Subject subject, Report.Builder report) {
    if (!subject.checkpoint().exports().isEmpty()) {
      Shadows.judge(subject, subject.checkpoint().exports()).addTo(report);
    }
  }

  public static Judgement judge(Subject subject, Source export) {
    if (!export.readable()) {
      return Judgement.unreadable(export);
    }
    if (export.tensors().isEmpty()) {
      return new Judgement(
          export,
          List.of(emptyTensors(subject.checkpoint(), export, List.of()).inFile(export.location())),
          Coverage.NONE,
          List.of());
    }
    Verdict verdict = subject.shapes(export.tensors(), Scope.EXPORT);
    List<Finding> findings = new ArrayList<>(export.findings());
    for (Finding finding : verdict.findings()) {
      findings.add(
          finding.code() == Code.EMPTY_TENSOR
              ? empty(subject, export, finding.tensors())
              : located(finding, export));
    }
    findings.removeIf(
        finding -> finding.code() == Code.EMPTY_TENSOR && finding.tensors().isEmpty());
    List<String> dataless =
        export.tensors().stream().filter(Tensor::isPlaceholder).map(Tensor::name).toList();
    if (!dataless.isEmpty()) {
      findings.add(
          located(
              Finding.error(
                      Code.EMPTY_TENSOR,
                      export.name()
                          + " has "
                          + Words.count(dataless.size(), "tensor")
                          + " from the meta device, without data: "
                          + Words.examples(dataless)
                          + ".",
                      subject.checkpoint().command("repair"))
                  .aboutTensors(dataless),
              export));
    }
    wrapped(subject, export).ifPresent(findings::add);
    return new Judgement(export, findings, verdict);
  }

  /** A parameter that is empty in the shards too was built that way. */
  private static Finding empty(Subject subject, Source export, List<String> suspects) {
    Set<String> byDesign =
        Stream.ofNullable(subject.checkpoint().shards())
            .flatMap(shards -> shards.tensors().stream())
            .filter(tensor -> tensor.elements() == 0 && !tensor.isPlaceholder())
            .map(tensor -> Wrappers.stripInner(tensor.name()))
            .collect(Collectors.toSet());
    return emptyTensors(
        subject.checkpoint(),
        export,
        suspects.stream().filter(name -> !byDesign.contains(Wrappers.stripInner(name))).toList());
  }

  static Finding emptyTensors(Checkpoint checkpoint, Source export, List<String> names) {
    String state =
        export.tensors().isEmpty()
            ? "it holds no tensors"
            : Words.number(names.size())
                + " of its "
                + Words.count(export.tensors().size(), "tensor")
                + (names.size() == 1 ? " is" : " are")
                + " empty ("
                + Words.examples(names)
                + ")";
    return located(
        Finding.error(
                Code.EMPTY_TENSOR,
                export.name()
                    + " was saved without gathering the ZeRO-3 partitions: "
                    + state
                    + ".",
                checkpoint.command("repair"))
            .aboutTensors(names),
        export);
  }

  private static Optional<Finding> wrapped(Subject subject, Source export) {
    Map<String, String> changed =
        Wrappers.strip(export.tensors().stream().map(Tensor::name).toList());
    changed.entrySet().removeIf(entry -> entry.getKey().equals(entry.getValue()));
    return changed.entrySet().stream()
        .findFirst()
        .map(
            first ->
                located(
                    Finding.error(
                            Code.WRAPPED_NAMES,
                            Words.count(changed.size(), "name")
                                + " in "
                                + export.name()
                                + (changed.size() == 1 ? " carries" : " carry")
                                + " a wrapper's segment, such as "
                                + first.getKey()
                                + " for "
                                + first.getValue()
                                + ". A loader would pass over them, and run on random weights.",
                            subject.checkpoint().command("repair"))
                        .aboutTensors(changed.keySet()),
                    export));
  }

  /** Points a finding at the files that hold its tensors. */
  static Finding located(Finding finding, Source export) {
    if (finding.tensors().isEmpty()) {
      return finding;
    }
    Set<String> names = new HashSet<>(finding.tensors());
    Set<Path> files = new LinkedHashSet<>();
    for (Tensor tensor : export.tensors()) {
      if (names.contains(tensor.name()) && tensor.recipe() instanceof Stored stored) {
        files.add(stored.storage().file());
      }
    }
    if (files.isEmpty()) {
      files.add(export.location());
    }
    files.addAll(finding.files());
    return finding.inFiles(files);
  }
}
