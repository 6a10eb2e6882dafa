package dev.zdoctor.deepspeed;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** ZeRO-1, ZeRO-2 and BF16_Optimizer: each group of masters is split over the ranks as a whole. */
final class FlatLayout implements Layout {

  @Override
  public boolean recognises(TagReading save) {
    return (save.root().get("param_shapes").isSequence() && !neverSavedMasters(save))
        || save.root().get("optimizer").get("single_partition_of_fp32_groups").isPresent();
  }

  @Override
  public Optional<Rebuilt> read(TagReading save) {
    return Ranks.read(save, save.takesMasters())
        .map(ranks -> WholeModel.of(save, ranks, Map.of()))
        .map(model -> save.takesMasters() ? withMasters(model) : model.live());
  }

  /** With bf16 and no ZeRO, 0.17.6 to 0.18.4 list the parameters but write no optimizer file. */
  private static boolean neverSavedMasters(TagReading save) {
    RankState.Header header = save.lead().header();
    return header.config().known()
        && header.config().stage() == 0
        && !header.version().isBefore(0, 17, 6)
        && header.version().isBefore(0, 18, 5)
        && !header.config().accumulatesInFp32()
        && save.files(RankFile.Part.OPTIMIZER).isEmpty();
  }

  private static Rebuilt withMasters(WholeModel model) {
    List<OptimizerState> holders = model.ranks().optimizers();
    return model.withGroups(
        IntStream.range(0, model.groupCount())
            .mapToObj(group -> new FlatGroup(group, model.shapes(group, holders), holders))
            .toList(),
        FlatGroup::masters);
  }
}
