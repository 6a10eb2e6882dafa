package dev.zdoctor.layout.deepspeed;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.format.TorchFile;
import dev.zdoctor.layout.SourceBuilder;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Words;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The model and optimizer files of one ZeRO-3 save, in rank order, with nothing to show that they
 * do not belong together.
 */
record Stage3Ranks(List<ModelState> models, List<OptimizerState> optimizers) {

  /** Empty if the builder was given the reason. */
  static Optional<Stage3Ranks> read(Tag tag, SourceBuilder source) {
    List<RankFile> modelFiles = tag.rankFiles(RankFile.Part.MODEL);
    List<RankFile> optimizerFiles = tag.rankFiles(RankFile.Part.OPTIMIZER);
    List<RankReader.Attempt<ModelState>> modelAttempts =
        RankReader.read(modelFiles, ModelState::of);
    List<RankReader.Attempt<OptimizerState>> optimizerAttempts =
        RankReader.read(optimizerFiles, OptimizerState::of);
    Optional<ModelState> firstModel = RankReader.states(modelAttempts).stream().findFirst();
    Optional<OptimizerState> firstOptimizer =
        RankReader.states(optimizerAttempts).stream().findFirst();
    if (firstModel.isPresent() && firstModel.get().modelParallelSize() > 1) {
      throw Layout.unsupported(
          tag,
          "a tensor-parallel checkpoint",
          "Keep the shards, and load them with DeepSpeed to export the model.");
    }
    if (firstModel.isEmpty() && firstOptimizer.isEmpty()) {
      Stream.concat(modelAttempts.stream(), optimizerAttempts.stream())
          .forEach(attempt -> source.add(requireNonNull(attempt.failure())));
      return Optional.empty();
    }
    if (modelFiles.isEmpty() && !firstOptimizer.orElseThrow().stage3()) {
      Path absent = tag.folder().resolve("mp_rank_00_model_states.pt");
      throw new Fault(Census.missing(tag, Words.name(absent) + " is missing.", List.of(absent)));
    }

    // A later save overwrites the low ranks, so the lowest one knows how many there are.
    int worldSize =
        firstOptimizer
            .map(OptimizerState::partitionCount)
            .orElseGet(() -> firstModel.orElseThrow().worldSize());
    boolean bf16 =
        optimizerFiles.isEmpty()
            ? trainedInBf16(firstModel.orElseThrow())
            : optimizerFiles.get(0).bf16();
    int modelRank = (modelFiles.isEmpty() ? optimizerFiles : modelFiles).get(0).modelRank();
    Census census = new Census(tag, worldSize, source);
    List<ModelState> models =
        census.take(
            modelAttempts,
            worldSize,
            rank -> RankFile.name(RankFile.Part.MODEL, false, rank, modelRank));
    List<OptimizerState> optimizers =
        census.take(
            optimizerAttempts,
            worldSize,
            rank -> RankFile.name(RankFile.Part.OPTIMIZER, bf16, rank, modelRank));

    Agreement.requireOwnNames(models, source);
    Agreement.requireOwnNames(optimizers, source);
    Agreement.requireOneSave(
        models,
        model ->
            firstOptimizer.filter(optimizer -> Agreement.sameStep(model, optimizer)).isPresent(),
        source);
    Agreement.requireOneSave(
        optimizers,
        optimizer -> firstModel.filter(model -> Agreement.sameStep(model, optimizer)).isPresent(),
        source);
    if (RankReader.states(modelAttempts).stream()
            .anyMatch(
                model ->
                    model.rank() >= worldSize
                        && model.rank() < model.worldSize()
                        && model.marks().equals(firstModel.orElseThrow().marks()))
        && !source.blocked()) {
      source.add(
          Agreement.mixed(
              optimizers.stream().map(RankState::path).toList(),
              Words.count(worldSize, "rank")
                  + " wrote the optimizer files, and "
                  + firstModel.orElseThrow().worldSize()
                  + " the model files"));
    }
    census.report();
    if (!source.blocked()) {
      Agreement.requireDistinct(optimizers, source);
      models.stream()
          .skip(1)
          .filter(ModelState::listsTies)
          .forEach(
              model ->
                  source.add(
                      Agreement.wrongRank(model, "lists tied weights, which only rank 0 does")));
      Agreement.compareKinds(models.get(0), optimizers, source);
    }
    return source.blocked() ? Optional.empty() : Optional.of(new Stage3Ranks(models, optimizers));
  }

  int worldSize() {
    return optimizers.size();
  }

  private static boolean trainedInBf16(ModelState model) {
    return new StateDict(TorchFile.read(model.path())).dtype() == DType.BF16;
  }
}
