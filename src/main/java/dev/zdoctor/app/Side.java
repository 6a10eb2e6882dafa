package dev.zdoctor.app;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.Peft;
import dev.zdoctor.check.Subject;
import dev.zdoctor.format.Disk;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.layout.ModelFiles;
import dev.zdoctor.layout.Selection;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Words;
import dev.zdoctor.plan.lora.PeftModel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** One of the two things that {@code diff} compares, and how a path comes to mean it. */
record Side(Checkpoint checkpoint, Source source) {
  /** A folder means its shards, unless the other path means those already. */
  static List<Side> sides(Path first, Path second, Selection selection, Report.Builder report) {
    Side left = side(first, selection, report);
    Side right = side(second, selection, report);
    report.folder(left.checkpoint().folder());
    boolean shards = left.source().kind() == Source.Kind.SHARDS;
    if (!Disk.same(left.source().location(), right.source().location())
        || (!shards && Files.isRegularFile(first) && first.equals(second))) {
      return List.of(left, right);
    }
    Optional<List<Side>> withExport =
        exportOf(second, right)
            .map(export -> List.of(left, export))
            .or(() -> exportOf(first, left).map(export -> List.of(export, right)));
    return withExport
        .filter(unused -> shards)
        .orElseThrow(
            () ->
                new Fault(
                    Code.BAD_USAGE,
                    "Both paths mean "
                        + left.source().location()
                        + ", so comparing them would prove nothing.",
                    "Name the shards as one of the two, and the exported model as the other."));
  }

  /** A latest file that outlived its shards does not hide the export. */
  private static Side side(Path path, Selection selection, Report.Builder report) {
    Checkpoint checkpoint = Locate.weights(path, selection, report);
    Side main = new Side(checkpoint, checkpoint.main());
    return Checkpoint.hasRankFiles(checkpoint.folder())
        ? main
        : exportOf(checkpoint.path(), main).orElse(main);
  }

  private static Optional<Side> exportOf(Path path, Side side) {
    Checkpoint checkpoint =
        path.equals(side.checkpoint().path()) || ModelFiles.weightsIn(path).isEmpty()
            ? side.checkpoint()
            : Checkpoint.at(path, side.checkpoint().selection());
    return checkpoint.adapter().or(checkpoint::export).map(source -> new Side(checkpoint, source));
  }

  /** What keeps a side from being compared at all. */
  static List<Finding> obstacles(Side side, Side other) {
    Source source = side.source();
    if (isPeft(side)
        && other.source().kind() == Source.Kind.EXPORT
        && !PeftModel.hasLora(other.source().tensors())) {
      throw new Fault(
          Code.BAD_USAGE,
          source.location()
              + " holds an adapter, and "
              + other.source().location()
              + " a whole model.",
          "Compare the shards with an adapter, or a merged model with another merged model.");
    }
    Stream<Finding> empty =
        source.kind() == Source.Kind.SHARDS
            ? Stream.empty()
            : Checks.judge(Subject.of(side.checkpoint()), source).findings().stream()
                .filter(finding -> finding.code() == Code.EMPTY_TENSOR);
    return Stream.concat(
            source.findings().stream()
                .map(finding -> finding.blocks() ? finding : finding.softened()),
            empty)
        .toList();
  }

  private static boolean isPeft(Side side) {
    return side.source().kind() == Source.Kind.SHARDS
        && Peft.isIn(side.checkpoint(), side.source());
  }

  /** What the shards hold, or held, beyond the tensors that were compared. */
  static List<String> notCompared(Side side, Side other) {
    List<String> rest = new ArrayList<>();
    if (isPeft(side) && other.source().kind() == Source.Kind.ADAPTER) {
      Set<String> adapters = Peft.model(side.checkpoint(), side.source(), null).adapters().keySet();
      rest.add("the frozen base weights");
      if (adapters.size() > 1) {
        rest.add("all but one of the adapters " + Words.examples(adapters));
      }
    } else if (side.source().frozenExcluded()) {
      rest.add("the frozen weights, which " + side.source().name() + " does not hold");
    }
    return rest;
  }
}
