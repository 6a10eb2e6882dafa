package dev.zdoctor.app;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.check.Checks;
import dev.zdoctor.check.Comparison;
import dev.zdoctor.check.Integrity;
import dev.zdoctor.check.Peft;
import dev.zdoctor.check.Subject;
import dev.zdoctor.format.Disk;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.layout.ModelFiles;
import dev.zdoctor.layout.Selection;
import dev.zdoctor.model.Block;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Facts;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Words;
import dev.zdoctor.stream.Streamer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** {@code zdoctor diff}: compares two sets of weights, tensor by tensor. */
public record Diff(Host host, Selection selection) {
  private static final int ROWS = 20;

  private record Side(Checkpoint checkpoint, Source source) {}

  public Report run(Path first, Path second) {
    return Guard.report(
        first,
        report -> {
          try (Worksite worksite = host.open()) {
            List<Side> sides = sides(first, second, report);
            report.fact(
                "compared",
                sides.stream().map(side -> side.source().location().toString()).toList());
            report.show(
                new Block.Table(
                    List.of(), List.of(row("A", sides.get(0)), row("B", sides.get(1)))));
            report
                .addAll(obstacles(sides.get(0), sides.get(1)))
                .addAll(obstacles(sides.get(1), sides.get(0)));
            if (!report.blocked()) {
              try (Streamer streamer = worksite.streamer(report)) {
                compare(sides.get(0), sides.get(1), streamer, report);
              }
            }
          }
        });
  }

  /** A folder means its shards, unless the other path means those already. */
  private List<Side> sides(Path first, Path second, Report.Builder report) {
    Side left = side(first, report);
    Side right = side(second, report);
    report.folder(left.checkpoint().folder());
    boolean shards = left.source().kind() == Source.Kind.SHARDS;
    if (!Disk.same(left.source().location(), right.source().location())
        || (!shards && first.equals(second))) {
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
  private Side side(Path path, Report.Builder report) {
    Checkpoint checkpoint = Locate.weights(path, selection, report);
    Side main = new Side(checkpoint, checkpoint.main());
    return Checkpoint.hasRankFiles(checkpoint.folder())
        ? main
        : exportOf(checkpoint.path(), main).orElse(main);
  }

  private Optional<Side> exportOf(Path path, Side side) {
    Checkpoint checkpoint =
        path.equals(side.checkpoint().path()) || ModelFiles.weightsIn(path).isEmpty()
            ? side.checkpoint()
            : Checkpoint.at(path, selection);
    return checkpoint.adapter().or(checkpoint::export).map(source -> new Side(checkpoint, source));
  }

  /** What keeps a side from being compared at all. */
  private static List<Finding> obstacles(Side side, Side other) {
    Source source = side.source();
    if (isPeft(side) && other.source().kind() == Source.Kind.EXPORT) {
      throw new Fault(
          Code.BAD_USAGE,
          source.location()
              + " holds an adapter, and "
              + other.source().location()
              + " a whole model.",
          "Compare adapters, or first merge it with zdoctor consolidate --merge-lora.");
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
  private static List<String> notCompared(Side side, Side other) {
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

  private static List<String> row(String label, Side side) {
    return List.of(label, side.source().location().toString(), Overview.describe(side.source()));
  }

  private static void compare(Side left, Side right, Streamer streamer, Report.Builder report) {
    ModelConfig config =
        Stream.of(left, right)
            .flatMap(side -> Stream.ofNullable(Subject.of(side.checkpoint()).config()))
            .findFirst()
            .orElse(null);
    Comparison result =
        Comparison.ofValues(
            Checks.comparableTo(right.source(), left.source(), left.checkpoint()),
            Checks.comparableTo(left.source(), right.source(), right.checkpoint()),
            config,
            streamer);
    report.addAll(Integrity.ofWhatWasRead(streamer, List.of(left.source(), right.source())));
    if (report.blocked()) {
      return;
    }
    report.unchecked(notCompared(left, right)).unchecked(notCompared(right, left));
    String fix = "Keep both until you know which one you want.";
    absent(result.onlyLeft(), "A", fix, report);
    absent(result.onlyRight(), "B", fix, report);
    if (!result.reshaped().isEmpty()) {
      report.add(
          Finding.error(
                  Code.SHAPE_MISMATCH,
                  Words.count(result.reshaped().size(), "tensor", "has", "have")
                      + " another shape in A than in B: "
                      + Words.examples(result.reshaped())
                      + ".",
                  fix)
              .aboutTensors(result.reshaped()));
    }
    if (!result.differing().isEmpty()) {
      report.add(
          Finding.error(
                  Code.VALUES_DIFFER, "A and B differ in " + result.describeDiffering() + ".", fix)
              .aboutTensors(result.worstFirst()));
      report.show(
          new Block.Table(
              List.of("tensor", "largest difference"),
              result.worstFirst().stream()
                  .limit(ROWS)
                  .map(name -> List.of(name, result.describeDistance(name)))
                  .toList()));
    }
    report
        .fact(
            "result",
            !result.same()
                ? "different"
                : result.rounded() > 0 ? "equal-after-rounding" : "identical")
        .fact("tensor_count", result.compared());
    report.fact(
        "differences",
        result.worstFirst().stream()
            .map(
                name ->
                    Facts.of(
                        "tensor",
                        name,
                        "largest",
                        result.differing().getOrDefault(name, Double.NaN)))
            .toList());
    if (result.same() && !report.hasError()) {
      report.conclude(
          result.rounded() == 0
              ? "All " + Words.count(result.compared(), "tensor") + " are identical."
              : "All "
                  + Words.count(result.compared(), "tensor")
                  + " are equal after rounding to the narrower dtype; "
                  + Words.number(result.compared() - result.rounded())
                  + " are identical.");
      Stream.of(left, right)
          .map(Side::source)
          .filter(source -> source.kind() == Source.Kind.SHARDS)
          .findFirst()
          .ifPresent(
              shards -> report.conclude(Summary.costOfDeleting(shards, result.rounded() > 0)));
    }
  }

  private static void absent(List<String> names, String side, String fix, Report.Builder report) {
    if (!names.isEmpty()) {
      report.add(
          Finding.error(
                  Code.MISSING_TENSOR,
                  Words.count(names.size(), "tensor", "is", "are")
                      + " only in "
                      + side
                      + ": "
                      + Words.examples(names)
                      + ".",
                  fix)
              .aboutTensors(names));
    }
  }
}
