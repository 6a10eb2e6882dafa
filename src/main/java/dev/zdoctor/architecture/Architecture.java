package dev.zdoctor.architecture;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.architecture.blueprint.Family;
import dev.zdoctor.architecture.blueprint.Reading;
import dev.zdoctor.architecture.blueprint.UnknownPart;
import dev.zdoctor.architecture.family.ModelType;
import dev.zdoctor.model.DType;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A config together with the family that describes its {@code model_type}. */
public final class Architecture {
  // A bare model under an added prefix would otherwise explain away any missing head.
  private static final int MOVED_PREFIX_COST = 8;

  private final ModelConfig config;
  private final Family family;
  private final List<String> candidates;
  private final boolean knownClass;

  private Architecture(ModelConfig config, Family family) {
    this.config = config;
    this.family = family;
    List<String> named = new ArrayList<>(config.classes());
    named.retainAll(family.classes());
    this.knownClass = !named.isEmpty() || config.classes().isEmpty();
    this.candidates = named.isEmpty() ? family.classes() : named.stream().distinct().toList();
  }

  /** Empty when no family describes the config's type. */
  public static Optional<Architecture> of(ModelConfig config) {
    return ModelType.familyOf(config.modelType().orElse(""), config.settings())
        .map(family -> new Architecture(config, family));
  }

  /** Whether the class is transformers' own, so that the family is the whole truth about it. */
  public boolean isStock() {
    return knownClass && !config.hasRemoteCode();
  }

  /** The modules that transformers keeps in fp32 when it loads the model in this dtype. */
  public List<String> pinnedModules(DType dtype) {
    return family.pinned(dtype);
  }

  /**
   * The blueprint of the config's class, or of the family's likeliest. Throws as {@link #match}
   * does.
   */
  public Blueprint blueprint() {
    return blueprint(candidates.get(0), false, "");
  }

  /**
   * Lays unwrapped tensors against the class and the release that fit them best, among those that
   * the config leaves open. Throws a {@link Fault} if no model can be built from the config, and
   * {@link UnknownPart} if it nests a type that has no family.
   */
  public Match match(List<Tensor> tensors) {
    return match(tensors, "");
  }

  /** As {@link #match(List)}, had the config given this switch the opposite value. */
  public Match match(List<Tensor> tensors, String flipped) {
    Match best = null;
    for (String className : candidates) {
      Blueprint blueprint = blueprint(className, false, flipped);
      best = better(best, Pairing.match(blueprint, tensors));
      // A config from transformers 4 is often copied beside weights from 5, and never the reverse.
      if (cost(best) > 0 && blueprint.reading().dependsOnRelease() && !config.isRecent()) {
        best = better(best, Pairing.match(blueprint(className, true, flipped), tensors));
      }
      if (cost(best) == 0) {
        break;
      }
    }
    return Objects.requireNonNull(best);
  }

  /** The match, or nothing if the config does not yield one. */
  public Optional<Match> tryMatch(List<Tensor> tensors) {
    try {
      return Optional.of(match(tensors));
    } catch (Fault | UnknownPart unusable) {
      return Optional.empty();
    }
  }

  private Blueprint blueprint(String className, boolean legacy, String flipped) {
    return family.blueprint(
        className, new Reading(config.file(), legacy, flipped), config.values());
  }

  private static Match better(@Nullable Match best, Match other) {
    return best == null || cost(other) < cost(best) ? other : best;
  }

  private static int cost(Match match) {
    return match.faults()
        + match.strayNames()
        + (match.naming().prefix() == Naming.Prefix.KEPT ? 0 : MOVED_PREFIX_COST);
  }
}
