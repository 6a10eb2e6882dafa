package dev.zdoctor.app;

import dev.zdoctor.format.Disk;
import dev.zdoctor.format.OutputFormat;
import dev.zdoctor.layout.Checkpoint;
import dev.zdoctor.layout.CompanionFiles;
import dev.zdoctor.layout.ModelFiles;
import dev.zdoctor.layout.Run;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Words;
import dev.zdoctor.plan.OutputPlan;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Decides where {@code consolidate} writes, and what it may replace there. */
record OutputPlace(Checkpoint checkpoint, Path out, boolean force) {
  private static final Pattern ONE_FILE = Pattern.compile(".+\\.(safetensors|bin|pt)");

  /** The Trainer's rotation deletes checkpoint-N folders, so the output goes beside one. */
  static Path standard(Checkpoint checkpoint) {
    Path folder = checkpoint.folder();
    return Run.number(folder)
        .map(number -> Disk.parent(folder).resolve("consolidated-" + number))
        .orElse(folder.resolve("consolidated"));
  }

  static boolean isOneFile(Path out) {
    return ONE_FILE.matcher(Words.name(out)).matches() && !Files.isDirectory(out);
  }

  Delivery prepare(
      Product product, OutputFormat format, long maxShardBytes, Report.Builder report) {
    Delivery delivery =
        isOneFile(out) ? oneFile(product, format) : folder(product, format, maxShardBytes, report);
    List<Path> inputs =
        Stream.of(checkpoint.sources(), product.inputs())
            .flatMap(List::stream)
            .flatMap(source -> Stream.concat(Stream.of(source.location()), source.paths().stream()))
            .toList();
    for (Path old : delivery.displaced()) {
      if ((Disk.same(Disk.parent(old), checkpoint.folder()) && !isOneFile(out))
          || inputs.stream().anyMatch(input -> Disk.same(input, old))) {
        throw taken(
            List.of(old),
            "is part of the input, which consolidate never changes",
            "Name another output, or replace it and keep a backup with:\n"
                + checkpoint.command("repair"));
      }
      if (Files.isDirectory(old, LinkOption.NOFOLLOW_LINKS)) {
        throw taken(
            List.of(old),
            "is a folder where a file must go",
            "Move it away, or name another output.");
      }
    }
    if (!force && !delivery.displaced().isEmpty()) {
      throw taken(
          delivery.displaced(),
          "would be replaced",
          "Name another output, or add --force to replace the model that is there.");
    }
    Source shards = checkpoint.shards();
    if (shards != null
        && !Disk.same(shards.location(), checkpoint.folder())
        && out.toAbsolutePath()
            .normalize()
            .startsWith(shards.location().toAbsolutePath().normalize())) {
      report.conclude(
          "The output is inside " + shards.name() + ". Move it out before you delete that folder.");
    }
    return delivery;
  }

  private Delivery oneFile(Product product, OutputFormat format) {
    Path folder = Disk.parent(out);
    int priority = Math.max(0, ModelFiles.MODEL_ENTRIES.indexOf(Words.name(out)));
    List<Path> hiding =
        ModelFiles.MODEL_ENTRIES.subList(0, priority).stream()
            .map(folder::resolve)
            .filter(ModelFiles::isFile)
            .toList();
    if (!hiding.isEmpty()) {
      throw taken(
          hiding,
          "would hide " + Words.name(out) + " from loaders",
          "Name another output folder, or move the old file away.");
    }
    return new Delivery(
        folder,
        OutputPlan.of(Words.name(out), product.outputs(), Long.MAX_VALUE),
        format,
        Map.of(),
        Disk.exists(out) ? List.of(folder.resolve(Words.name(out))) : List.of(),
        null);
  }

  private Delivery folder(
      Product product, OutputFormat format, long maxShardBytes, Report.Builder report) {
    if (Disk.exists(out) && !Files.isDirectory(out)) {
      throw taken(List.of(out), "is a file, not a folder", "Name another output.");
    }
    boolean inPlace = Disk.same(out, checkpoint.folder());
    Map<String, Companion> companions = new LinkedHashMap<>(product.companions());
    companions
        .entrySet()
        .removeIf(
            entry -> {
              Path there = out.resolve(entry.getKey());
              return (inPlace && Disk.exists(there))
                  || entry
                      .getValue()
                      .origin()
                      .filter(origin -> Disk.same(origin, there))
                      .isPresent()
                  || entry.getValue().isAlreadyAt(there);
            });
    Delivery fresh =
        new Delivery(
            out,
            OutputPlan.of(format.modelFile(), product.outputs(), maxShardBytes),
            format,
            companions,
            List.of(),
            null);
    Set<Path> displaced = new LinkedHashSet<>(ModelFiles.weightsIn(out));
    // Beside a whole model, this file makes loaders look for an adapter.
    Stream.concat(
            fresh.names().stream(),
            Stream.of(ModelFiles.ADAPTER_CONFIG)
                .filter(name -> !product.companions().containsKey(name)))
        .map(out::resolve)
        .filter(Disk::exists)
        .forEach(displaced::add);

    List<Path> kept =
        Stream.concat(
                Stream.of(ModelFiles.CONFIG),
                CompanionFiles.in(List.of(out), null).keySet().stream())
            .filter(name -> !product.companions().containsKey(name))
            .map(out::resolve)
            .filter(Disk::exists)
            .toList();
    if (!kept.isEmpty() && !inPlace) {
      report.add(
          Finding.warning(
                  Code.STALE_FILE,
                  out
                      + " already has "
                      + Words.names(kept)
                      + ", which the checkpoint does not supply.",
                  "Loaders will use what is there. Remove whatever belongs to another model.")
              .inFiles(kept));
    }
    return new Delivery(out, fresh.plan(), format, companions, List.copyOf(displaced), null);
  }

  private static Fault taken(List<Path> files, String problem, String fix) {
    return new Fault(
        Finding.error(Code.OUTPUT_EXISTS, Words.examples(files) + " " + problem + ".", fix)
            .inFiles(files));
  }
}
