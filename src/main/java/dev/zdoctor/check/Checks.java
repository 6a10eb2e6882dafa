package dev.zdoctor.check;

import dev.zdoctor.checkpoint.AdapterFiles;
import dev.zdoctor.checkpoint.Checkpoint;
import dev.zdoctor.finding.Report;
import dev.zdoctor.io.Disk;
import dev.zdoctor.lora.Adapter;
import dev.zdoctor.lora.PeftModel;
import dev.zdoctor.tensor.Source;
import dev.zdoctor.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Every check that needs no tensor data, in the order of their findings. */
public final class Checks {
  private static final List<Check> ALL =
      List.of(
          new ShardCheck(),
          new ExportCheck(),
          new AdapterCheck(),
          new TokenCheck(),
          new TieCheck());

  private Checks() {}

  public static void run(Subject subject, Report.Builder report) {
    ALL.forEach(check -> check.run(subject, report));
  }

  /** The files that loaders pick: the model's, and each adapter's. */
  public static List<Source> loaded(Checkpoint checkpoint) {
    return Stream.concat(
            checkpoint.export().stream(),
            AdapterFiles.allFiles(checkpoint).stream().map(rivals -> rivals.get(0)))
        .toList();
  }

  /** One source by itself, whatever lies beside it. */
  public static SourceResult judge(Subject subject, Source source) {
    return switch (source.kind()) {
      case SHARDS -> ShardCheck.judge(subject, source);
      case EXPORT -> Completeness.against(subject, ExportCheck.judge(subject, source));
      case ADAPTER -> Completeness.against(subject, AdapterCheck.judge(subject, source));
    };
  }

  /** The source's tensors in the form in which the other source would hold the same model. */
  public static List<Tensor> comparableTo(Source other, Source source, Checkpoint checkpoint) {
    if (source.kind() == Source.Kind.SHARDS
        && other.kind() == Source.Kind.ADAPTER
        && AdapterFiles.isIn(checkpoint, source)) {
      Set<String> inOther =
          other.tensors().stream()
              .map(tensor -> PeftModel.baseName(tensor.name()))
              .collect(Collectors.toSet());
      Map<String, List<Tensor>> adapters =
          PeftModel.of(source.tensors(), frozen -> inOther.contains(frozen.name())).adapters();
      List<Tensor> first = adapters.values().stream().findFirst().orElse(List.of());
      return adapters.getOrDefault(
          Disk.trueName(Disk.parent(other.location())),
          adapters.getOrDefault(PeftModel.DEFAULT_ADAPTER, first));
    }
    return source.kind() == Source.Kind.ADAPTER
        ? Adapter.inUse(AdapterCheck.underFileNames(source))
        : source.tensors();
  }
}
