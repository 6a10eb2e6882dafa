package dev.zdoctor.architecture.blueprint;

import dev.zdoctor.io.JsonValue;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The multi-token-prediction layers of published models. transformers drops them on loading, so no
 * training run saves them, but servers use them for speculation.
 */
public final class PredictionLayers {
  private static final int MOST = 16;

  private PredictionLayers() {}

  /** How many the config declares. */
  public static long count(JsonValue config) {
    return Stream.of("num_nextn_predict_layers", "num_mtp_layers", "mtp_num_hidden_layers")
        .mapToLong(key -> Math.min(MOST, text(config).get(key).whole().orElse(0)))
        .reduce(0, Math::max);
  }

  /** Finds their names: they have a module of their own, or follow the last layer. */
  public static String pattern(JsonValue config) {
    long layers = text(config).get("num_hidden_layers").whole().orElse(Integer.MAX_VALUE);
    return LongStream.range(0, count(config))
        .mapToObj(extra -> "|layers\\." + (layers + extra))
        .collect(Collectors.joining("", "(^|model\\.)(mtp|mtp_layers", ")\\."));
  }

  private static JsonValue text(JsonValue config) {
    return config.get("text_config").isObject() ? config.get("text_config") : config;
  }
}
