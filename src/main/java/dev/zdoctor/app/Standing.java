package dev.zdoctor.app;

import dev.zdoctor.check.Checks;
import dev.zdoctor.check.Comparison;
import dev.zdoctor.check.Peft;
import dev.zdoctor.check.Subject;
import dev.zdoctor.format.Disk;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.model.Facts;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.model.Words;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * What a checkpoint is good for, and what deleting its shards would cost.
 *
 * @param onlyCopy whether its shards are the only sound copy of its weights
 */
record Standing(boolean resumable, boolean loadable, boolean onlyCopy, long bytes) {

  static Standing of(Subject subject, Report findings) {
    Checkpoint checkpoint = subject.checkpoint();
    Set<Path> faulty =
        findings.findings().stream()
            .filter(Finding::isError)
            .flatMap(finding -> finding.files().stream())
            .collect(Collectors.toSet());
    Predicate<Source> unblemished =
        source ->
            source.readable()
                && !faulty.contains(source.location())
                && Collections.disjoint(faulty, source.paths());
    Source shards = checkpoint.shards();
    List<Source> loaded = Checks.loaded(checkpoint);
    boolean copied = shards == null || !shards.readable() || holdAllOf(subject, shards, loaded);
    boolean loadable =
        !loaded.isEmpty()
            && loaded.stream()
                .allMatch(
                    source -> unblemished.test(source) && Checks.judge(subject, source).sound());
    boolean resumable =
        shards != null
            && unblemished.test(shards)
            && shards.paths().stream().anyMatch(Standing::holdsOptimizerState);
    return new Standing(
        resumable,
        loadable,
        Checkpoint.hasRankFiles(checkpoint.folder()) && !(loadable && copied),
        Disk.size(checkpoint.folder()));
  }

  /**
   * An export can load and still lack a value head, and a whole model beside PEFT's shards may be
   * only their base.
   */
  private static boolean holdAllOf(Subject subject, Source shards, List<Source> loaded) {
    Checkpoint checkpoint = subject.checkpoint();
    boolean peft = Peft.isIn(checkpoint, shards);
    List<Source> copies =
        loaded.stream().filter(source -> (source.kind() == Source.Kind.ADAPTER) == peft).toList();
    Set<String> buffers =
        shards.tensors().stream()
            .filter(tensor -> tensor.role() == Tensor.Role.BUFFER)
            .map(Tensor::name)
            .collect(Collectors.toSet());
    return copies.size() >= (peft ? Peft.model(checkpoint, shards, null).adapters().size() : 1)
        && copies.stream()
            .allMatch(
                copy ->
                    buffers.containsAll(
                        Comparison.ofShapes(
                                Checks.comparableTo(copy, shards, checkpoint),
                                Checks.comparableTo(shards, copy, checkpoint),
                                subject.config())
                            .onlyLeft()));
  }

  /** Without ZeRO, the optimizer's state is in the model file. */
  private static boolean holdsOptimizerState(Path file) {
    return Words.name(file).matches("(.*optim_states|mp_rank_\\d+_model_states|fp32)\\.pt.*");
  }

  Map<String, Object> facts(boolean intact) {
    return Facts.of(
        "intact",
        intact,
        "resumable",
        resumable,
        "loadable",
        loadable,
        "only_copy",
        onlyCopy,
        "bytes",
        bytes);
  }
}
