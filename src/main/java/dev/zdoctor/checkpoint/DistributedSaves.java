package dev.zdoctor.checkpoint;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Shell;
import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Recognises the sharded saves of FSDP and of torch.distributed.checkpoint, which other tools
 * merge.
 */
public final class DistributedSaves {
  private DistributedSaves() {}

  /** For a folder in which zdoctor found no weights. Such a save may also lie one level down. */
  public static Optional<Fault> in(Path folder) {
    return Stream.concat(
            Stream.of(folder),
            Disk.list(folder).stream()
                .filter(Files::isReadable)
                .sorted(Comparator.comparing(entry -> Words.name(entry).startsWith("optim"))))
        .flatMap(
            home ->
                merger(home, folder.resolve("merged")).stream()
                    .map(
                        command ->
                            new Fault(
                                Finding.error(
                                        Code.UNSUPPORTED_LAYOUT,
                                        home
                                            + " is a checkpoint of FSDP or"
                                            + " torch.distributed.checkpoint, and not of"
                                            + " DeepSpeed.",
                                        "Merge it with its own tool:\n" + command)
                                    .inFile(home))))
        .findFirst();
  }

  public static boolean isOne(Path folder) {
    return merger(folder, folder).isPresent();
  }

  private static Optional<String> merger(Path home, Path out) {
    List<String> names = Disk.list(home).stream().map(Words::name).toList();
    if (names.stream().anyMatch(name -> name.matches("model_world_size_\\d+_rank_\\d+\\.pt"))) {
      return Optional.of(
          Shell.command(
              "python",
              "-m",
              "verl.model_merger",
              "merge",
              "--backend",
              "fsdp",
              "--local_dir",
              home,
              "--target_dir",
              out));
    }
    if (names.stream().noneMatch(name -> name.endsWith(".distcp"))) {
      return Optional.empty();
    }
    if (Disk.trueName(home).startsWith("pytorch_model_fsdp")) {
      return Optional.of(Shell.command("accelerate", "merge-weights", home, out));
    }
    return Optional.of(
        names.contains("meta.pt")
            ? Shell.command(
                "python", "-m", "lightning.pytorch.utilities.consolidate_checkpoint", home)
            : Shell.command(
                "python",
                "-m",
                "torch.distributed.checkpoint.format_utils",
                "dcp_to_torch",
                home,
                out.resolveSibling("merged.pt")));
  }
}
