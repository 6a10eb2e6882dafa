package dev.zdoctor.command.estimate;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.launch.DeepSpeedConfig;
import dev.zdoctor.launch.Option;
import dev.zdoctor.launch.Setting;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a DeepSpeed config means for memory.
 *
 * @param stage null where no config settles it
 * @param unmodelled settings that change the memory in ways that the estimate leaves out
 */
record EstimateSettings(
    @Nullable Integer stage,
    Device optimizer,
    Device parameters,
    int width,
    @Nullable Integer gpus,
    @Nullable Integer hosts,
    List<String> unmodelled) {
  static final EstimateSettings NONE =
      new EstimateSettings(null, Device.GPU, Device.GPU, Job.HALF, null, null, List.of());

  static EstimateSettings of(DeepSpeedConfig config) {
    return new EstimateSettings(
        config.stageIsOpen() ? null : config.stage(),
        device(config, Option.OFFLOAD_OPTIMIZER, "zero_optimization.cpu_offload"),
        device(config, Option.OFFLOAD_PARAMETERS, "zero_optimization.cpu_offload_param"),
        isFp32(config) ? Job.FP32 : Job.HALF,
        count(config.inYaml("num_processes")),
        count(config.inYaml("num_machines")),
        unmodelled(config));
  }

  Strategy strategy(int forStage) {
    return new Strategy(forStage, optimizer, parameters);
  }

  /** Configs from before 2021 have a switch in place of a device. */
  private static Device device(DeepSpeedConfig config, Option option, String oldSwitch) {
    Setting setting = config.get(option).orElse(null);
    if (setting == null) {
      return config.inJson(oldSwitch).filter(on -> !isOff(on)).isPresent()
          ? Device.CPU
          : Device.GPU;
    }
    return switch (setting.value().toLowerCase(Locale.ROOT)) {
      case "none" -> Device.GPU;
      case "cpu" -> Device.CPU;
      case "nvme" -> Device.NVME;
      default ->
          throw new Fault(
              Code.BAD_USAGE,
              setting.describe() + " is not a device to offload to.",
              "Use cpu, nvme or none.");
    };
  }

  /** Trainers fill in a precision that the config leaves open, so only a plain "no" means fp32. */
  private static boolean isFp32(DeepSpeedConfig config) {
    List<Setting> switches =
        Stream.concat(
                Stream.of("bf16.enabled", "bfloat16.enabled", "fp16.enabled").map(config::inJson),
                Stream.of(config.inYaml("mixed_precision")))
            .flatMap(Optional::stream)
            .toList();
    return !switches.isEmpty() && switches.stream().allMatch(EstimateSettings::isOff);
  }

  private static boolean isOff(Setting setting) {
    return setting.value().matches("(?i)false|no|0");
  }

  private static @Nullable Integer count(Optional<Setting> setting) {
    return setting
        .map(Setting::value)
        .filter(value -> value.matches("[1-9]\\d{0,5}"))
        .map(Integer::valueOf)
        .orElse(null);
  }

  private static List<String> unmodelled(DeepSpeedConfig config) {
    Stream<Setting> groups =
        Stream.of(
                "zero_optimization.zero_hpz_partition_size",
                "zero_optimization.mics_shard_size",
                "zero_optimization.offload_optimizer.ratio",
                "tensor_parallel.autotp_size")
            .flatMap(key -> config.inJson(key).stream())
            .filter(setting -> !setting.value().matches("-?[01](\\.0)?"));
    Stream<Setting> optimizer =
        config.inJson("optimizer.type").stream()
            .filter(setting -> !setting.value().matches("(?i).*(adamw?|lamb)"));
    return Stream.concat(groups, optimizer).map(Setting::describe).toList();
  }
}
