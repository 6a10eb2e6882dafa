package dev.zdoctor.launch;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** DeepSpeed's settings for one launch: its JSON first, then accelerate's YAML and variables. */
public final class DeepSpeedConfig {
  private static final int ACCELERATE_STAGE = 2;

  private final @Nullable ConfigFile json;
  private final @Nullable ConfigFile yaml;
  private final Map<String, String> environment;

  DeepSpeedConfig(
      @Nullable ConfigFile json, @Nullable ConfigFile yaml, Map<String, String> environment) {
    this.json = json;
    this.yaml = yaml;
    this.environment = environment;
  }

  /** accelerate only fills in a JSON's "auto" values; it adds no key that the JSON lacks. */
  public Optional<Setting> get(Option option) {
    Optional<Setting> written = inJson(option.json);
    if (json != null && written.filter(Setting::isAuto).isEmpty()) {
      return written;
    }
    return inYaml(option.yaml).or(() -> Launches.variable(environment, option.variable));
  }

  /** A key of the DeepSpeed JSON, such as {@code bf16.enabled}. */
  public Optional<Setting> inJson(String key) {
    return Optional.ofNullable(json).flatMap(file -> file.get(key));
  }

  /** A number in the DeepSpeed JSON. Empty if it is absent or "auto". */
  public OptionalDouble number(String key) {
    Setting setting = inJson(key).filter(Predicate.not(Setting::isAuto)).orElse(null);
    if (setting == null) {
      return OptionalDouble.empty();
    }
    try {
      return OptionalDouble.of(Double.parseDouble(setting.value()));
    } catch (NumberFormatException e) {
      throw new Fault(
          Code.BAD_USAGE, setting.describe() + " is not a number.", "Correct the file.");
    }
  }

  /** A switch in the DeepSpeed JSON. Empty if it is absent or "auto". */
  public Optional<Boolean> flag(String key) {
    return inJson(key)
        .filter(Predicate.not(Setting::isAuto))
        .map(setting -> setting.value().matches("(?i)true|yes|on|1"));
  }

  /** How many processes accelerate starts, unless its command line says otherwise. */
  public Optional<Integer> ranks() {
    return inYaml("num_processes")
        .map(Setting::value)
        .filter(value -> value.matches("[1-9]\\d{0,3}"))
        .map(Integer::valueOf);
  }

  /** The file that leads to the others. */
  public Path named() {
    return files().get(0);
  }

  /** A key of the accelerate YAML, such as {@code num_processes}. */
  public Optional<Setting> inYaml(String key) {
    return Optional.ofNullable(yaml).flatMap(file -> file.get(key));
  }

  /** Whether the stage is "auto", and only a launcher that zdoctor was not shown can fill it in. */
  public boolean stageIsOpen() {
    return yaml == null && get(Option.STAGE).isEmpty() && inJson(Option.STAGE.json).isPresent();
  }

  public int stage() {
    Setting stage = get(Option.STAGE).orElse(null);
    if (stage == null) {
      return json != null && inJson(Option.STAGE.json).isEmpty() ? 0 : ACCELERATE_STAGE;
    }
    if (!stage.value().matches("[0-3](\\.0)?")) {
      throw new Fault(
          Code.BAD_USAGE, stage.describe() + " is not a ZeRO stage.", "Use 0, 1, 2 or 3.");
    }
    return Integer.parseInt(stage.value().substring(0, 1));
  }

  public List<Path> files() {
    return Stream.concat(Stream.ofNullable(yaml), Stream.ofNullable(json))
        .map(ConfigFile::path)
        .toList();
  }
}
