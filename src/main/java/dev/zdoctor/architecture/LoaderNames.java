package dev.zdoctor.architecture;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Tensor;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Turns a checkpoint's tensors into the ones that {@code save_pretrained} would write. */
public final class LoaderNames {
  private LoaderNames() {}

  /**
   * Removes wrappers, drops the aliases that a loader ties again, reverses renames and splits fused
   * experts; with {@code keepNames}, only drops the aliases. A model that is not one of
   * transformers' own classes only loses its wrappers.
   *
   * <p>Levels that only transformers 4 has are written, since 5 accepts them, unless the base has
   * none.
   */
  public static List<Tensor> apply(
      List<Tensor> tensors, @Nullable ModelConfig config, boolean keepNames, List<Tensor> base) {
    Unwrapped unwrapped = new Unwrapped(tensors);
    Optional<Match> found = match(unwrapped, config);
    if (config == null || found.isEmpty()) {
      return keepNames ? tensors : unwrapped.tensors();
    }
    Match match = found.get();
    // transformers 4 goes by the language model's own config, and would leave such a head random.
    List<Tensor> kept =
        config.saysUntiedInText()
            ? unwrapped.tensors()
            : Ties.dropAliases(unwrapped.tensors(), match);
    if (keepNames) {
      return kept.stream().map(tensor -> tensor.named(unwrapped.fileName(tensor.name()))).toList();
    }
    // A quantized matrix has scales beside it, which would have to be split with it.
    // Older names load in both releases, and what would take their place loads only in 5.
    if (config.isQuantized() || match.hasOlderNames()) {
      return kept;
    }
    Optional<Match> model = base.isEmpty() ? Optional.empty() : match(new Unwrapped(base), config);
    return new SavedForm(match, model, config.isRecent()).of(kept);
  }

  /** Whether a family gives the tensors their names. */
  public static boolean knows(List<Tensor> tensors, @Nullable ModelConfig config) {
    return match(new Unwrapped(tensors), config).isPresent();
  }

  /** Whether the names are the saved ones, but for the base prefix. */
  public static boolean lacksOnlyPrefix(List<Tensor> tensors, @Nullable ModelConfig config) {
    return match(new Unwrapped(tensors), config)
        .filter(
            match ->
                match.naming().prefix() == Naming.Prefix.REMOVED
                    && match.filled().stream()
                        .allMatch(
                            filled ->
                                !filled.slot().fused()
                                    && new Naming(true, true, Naming.Prefix.REMOVED)
                                        .spell(match.blueprint(), filled.slot().name())
                                        .equals(
                                            filled
                                                .naming()
                                                .spell(match.blueprint(), filled.slot().name()))))
        .isPresent();
  }

  private static Optional<Match> match(Unwrapped model, @Nullable ModelConfig config) {
    return stock(config).flatMap(known -> known.tryMatch(model.tensors()));
  }

  /** The output names that transformers keeps in fp32 when it loads the model in this dtype. */
  public static Predicate<String> pinnedToFp32(@Nullable ModelConfig config, DType output) {
    Optional<Blueprint> blueprint = blueprint(config);
    return name -> blueprint.isPresent() && blueprint.get().isPinned(name, output);
  }

  /**
   * Whether a module of a stock model keeps its weight as [inputs, outputs]. Empty for any other
   * model.
   */
  public static Optional<Boolean> hasInputsFirst(@Nullable ModelConfig config, String module) {
    return blueprint(config).map(known -> known.has(module, Blueprint.Trait.INPUTS_FIRST));
  }

  private static Optional<Blueprint> blueprint(@Nullable ModelConfig config) {
    return stock(config).flatMap(Architecture::likeliest);
  }

  private static Optional<Architecture> stock(@Nullable ModelConfig config) {
    return Optional.ofNullable(config).flatMap(Architecture::of).filter(Architecture::isStock);
  }
}
