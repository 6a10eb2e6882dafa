package dev.zdoctor.app;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.check.ExportCheck;
import dev.zdoctor.check.Judgement;
import dev.zdoctor.check.ShardCheck;
import dev.zdoctor.check.Subject;
import dev.zdoctor.check.TokenCheck;
import dev.zdoctor.format.Disk;
import dev.zdoctor.layout.CompanionFiles;
import dev.zdoctor.layout.ModelFiles;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.plan.LoaderNames;
import dev.zdoctor.plan.Precision;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Decides what to make of a source: its names, dtypes and companion files. It reads no tensor data.
 */
public record Assembly(boolean keepNames, boolean excludeFrozen) {

  /** Empty if the report was given a reason not to write. */
  Optional<Product> of(Subject subject, Source source, DType dtype, Report.Builder report) {
    Judgement judgement =
        source.kind() == Source.Kind.SHARDS
            ? ShardCheck.judge(subject, source, excludeFrozen)
            : ExportCheck.judge(subject, source);
    boolean empty = judgement.has(Code.EMPTY_TENSOR);
    judgement
        .with(
            judgement.findings().stream()
                .map(
                    finding ->
                        finding.code().kind() == Code.Kind.BESIDE && !empty
                            ? finding.softened()
                            : finding)
                .toList())
        .addTo(report);
    if (report.blocked() || empty) {
      return Optional.empty();
    }
    new TokenCheck().run(subject, report);
    ModelConfig config = subject.config();
    List<Tensor> tensors =
        LoaderNames.apply(source.tensors(), config, keepNames).stream()
            .filter(tensor -> !excludeFrozen || tensor.role() != Tensor.Role.FROZEN)
            .toList();
    return Optional.of(
        new Product(
            List.of(source),
            Precision.apply(tensors, dtype, LoaderNames.pinnedToFp32(config, dtype)),
            dtype,
            companions(subject, dtype)));
  }

  private static Map<String, Companion> companions(Subject subject, DType dtype) {
    ModelConfig config = subject.config();
    List<Path> homes = new ArrayList<>(subject.checkpoint().homes());
    Map<String, Companion> companions = new LinkedHashMap<>();
    if (config != null) {
      homes.add(Disk.parent(config.file()));
      companions.put(
          ModelFiles.CONFIG,
          new Companion.Made(() -> config.withDtype(dtype), Optional.of(config.file())));
    }
    CompanionFiles.in(homes, config == null ? null : config.file())
        .forEach((name, file) -> companions.put(name, new Companion.Copied(file)));
    return companions;
  }
}
