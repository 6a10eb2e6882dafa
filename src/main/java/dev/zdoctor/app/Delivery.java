package dev.zdoctor.app;

import dev.zdoctor.format.OutputFormat;
import dev.zdoctor.format.WeightsIndex;
import dev.zdoctor.plan.OutputPlan;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The files that will appear in a folder, and the ones that make way for them.
 *
 * @param keepIn where the displaced files are kept; null to delete them once the new ones are on
 *     disk
 */
record Delivery(
    Path folder,
    OutputPlan plan,
    OutputFormat format,
    Map<String, Companion> companions,
    List<Path> displaced,
    @Nullable Path keepIn) {

  /** The file that a loader opens first. */
  String entry() {
    return plan.sharded() ? plan.name() + WeightsIndex.SUFFIX : plan.name();
  }

  /** In the order of publishing, which ends with the entry. */
  List<String> names() {
    return Stream.of(
            companions.keySet().stream(),
            plan.shards().stream().map(OutputPlan.Shard::name),
            Stream.of(entry()))
        .flatMap(Function.identity())
        .distinct()
        .toList();
  }
}
