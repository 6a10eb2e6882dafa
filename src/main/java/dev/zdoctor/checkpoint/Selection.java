package dev.zdoctor.checkpoint;

import dev.zdoctor.finding.Shell;
import dev.zdoctor.tensor.WeightCopy;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the user said about where things are.
 *
 * @param submodule the prefix of the model inside a container, with a trailing dot
 * @param shardFolders further folders that hold rank files
 */
public record Selection(
    @Nullable String tag,
    @Nullable Path config,
    @Nullable Path adapterConfig,
    @Nullable String submodule,
    List<Path> shardFolders,
    WeightCopy weights,
    Invocation invocation) {
  public static final Selection DEFAULT =
      new Selection(null, null, null, null, List.of(), WeightCopy.AGREEING, Invocation.NONE);

  /** The options that only shards can answer, as they would be typed. */
  public List<String> ofShards() {
    return ofShards(Set.of());
  }

  /** For a folder that has no shards, or whose shards are not the ones meant. */
  public Selection withoutShards() {
    return new Selection(
        null, config, adapterConfig, null, List.of(), WeightCopy.AGREEING, invocation);
  }

  public Selection withTag(String other) {
    return new Selection(
        other, config, adapterConfig, submodule, shardFolders, weights, invocation);
  }

  /** For another checkpoint of the same run. */
  public Selection forNeighbour() {
    return new Selection(null, config, adapterConfig, submodule, List.of(), weights, invocation);
  }

  /** For the folder that {@code repair --from} mends: the choice among shards is the other's. */
  public Selection forRecipient() {
    return withoutShards().with(invocation.withWordsAfter("--from", ofShards()));
  }

  /** For the checkpoint that {@code --from} names. */
  public Selection forDonor() {
    return with(new Invocation("", null, invocation.options()));
  }

  /** A command on the path, with the user's options. Those among {@code more} take their place. */
  public String command(String name, Path path, Object... more) {
    Set<String> given =
        Stream.of(more)
            .filter(String.class::isInstance)
            .map(word -> word.toString().replaceFirst("(?s)=.*", ""))
            .collect(Collectors.toSet());
    List<Object> words = new ArrayList<>(List.of(name, path));
    if (name.equals(invocation.command()) && invocation.out() != null) {
      words.add(invocation.out());
    }
    words.addAll(List.of(more));
    Stream.concat(Stream.ofNullable(config), Stream.ofNullable(adapterConfig))
        .forEach(file -> words.addAll(List.of("--config", file)));
    words.addAll(given.contains("--from") ? List.of() : ofShards(given));
    if (submodule != null && !given.contains("--submodule")) {
      words.add("--submodule=" + submodule.substring(0, submodule.length() - 1));
    }
    words.addAll(invocation.wordsFor(name, given));
    return Shell.zdoctor(words.toArray());
  }

  /** What the user ran, with more options; or a check, where that had other paths too. */
  public String again(Path path, Object... more) {
    return command(
        Set.of("consolidate", "repair", "inspect", "reshard").contains(invocation.command())
            ? invocation.command()
            : "check",
        path,
        more);
  }

  /** The same save, for another job on another of its models. */
  Selection afresh() {
    return new Selection(tag, null, null, null, shardFolders, weights, Invocation.NONE);
  }

  /** The same run, with another output. */
  public Selection writingTo(Path out) {
    return with(
        new Invocation(
            invocation.command(), out, invocation.without("--force", "--part").options()));
  }

  private Selection with(Invocation other) {
    return new Selection(tag, config, adapterConfig, submodule, shardFolders, weights, other);
  }

  private List<String> ofShards(Set<String> given) {
    List<String> words = new ArrayList<>();
    if (tag != null && !given.contains("--tag")) {
      words.add("--tag=" + tag);
    }
    shardFolders.forEach(
        other ->
            words.addAll(
                List.of(
                    "--shards",
                    other.toString().startsWith("-") ? "./" + other : other.toString())));
    if (weights != WeightCopy.AGREEING && !given.contains("--weights")) {
      words.addAll(List.of("--weights", weights.name().toLowerCase(Locale.ROOT)));
    }
    return words;
  }
}
