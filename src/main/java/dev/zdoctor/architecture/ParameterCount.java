package dev.zdoctor.architecture;

import dev.zdoctor.architecture.blueprint.Blueprint;
import dev.zdoctor.architecture.blueprint.Slot;
import dev.zdoctor.architecture.blueprint.Undescribed;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.LongStream;

/**
 * Counts parameters from a config alone, leaving out buffers. Both counts are empty where no family
 * describes the model, and throw a {@link Fault} for a config that describes none.
 */
public final class ParameterCount {
  private ParameterCount() {}

  /** All parameters, tied ones once. */
  public static OptionalLong total(ModelConfig config) {
    return byModule(config).reduce((sum, count) -> Math.min(sum + count, Long.MAX_VALUE / 2));
  }

  /** The most that one module holds itself, which is what ZeRO-3 gathers at a time. */
  public static OptionalLong largestModule(ModelConfig config) {
    return byModule(config).max();
  }

  private static LongStream byModule(ModelConfig config) {
    Optional<Blueprint> blueprint;
    try {
      blueprint =
          Architecture.of(config)
              .filter(known -> known.isWhole() && known.openParts().isEmpty())
              .map(Architecture::blueprint);
    } catch (Undescribed unknown) {
      return LongStream.empty();
    }
    Map<String, Long> modules = new HashMap<>();
    for (Slot slot : blueprint.map(Blueprint::slots).orElse(List.of())) {
      if (!slot.buffer() && !blueprint.orElseThrow().isAlias(slot)) {
        modules.merge(slot.parent(), slot.shape().elements(), Long::sum);
      }
    }
    return modules.values().stream().mapToLong(Long::longValue);
  }
}
