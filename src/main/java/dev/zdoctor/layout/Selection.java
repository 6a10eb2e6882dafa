package dev.zdoctor.layout;

import dev.zdoctor.model.Weights;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the user said about where things are.
 *
 * @param shardFolders further folders that hold rank files
 */
public record Selection(
    @Nullable String tag,
    @Nullable Path config,
    @Nullable Path adapterConfig,
    List<Path> shardFolders,
    Weights weights) {
  public static final Selection DEFAULT =
      new Selection(null, null, null, List.of(), Weights.AGREEING);
}
