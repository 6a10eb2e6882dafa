package dev.zdoctor.write;

import dev.zdoctor.check.data.Integrity;
import dev.zdoctor.check.data.Values;
import dev.zdoctor.engine.Scan;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Report;
import dev.zdoctor.finding.StepFindings;
import dev.zdoctor.finding.Words;
import dev.zdoctor.format.FileImage;
import dev.zdoctor.format.WeightsIndex;
import dev.zdoctor.io.Disk;
import dev.zdoctor.io.InputFile;
import dev.zdoctor.io.Storage;
import dev.zdoctor.io.staging.Privacy;
import dev.zdoctor.io.staging.Staging;
import dev.zdoctor.stream.Destination;
import dev.zdoctor.stream.EngineSession;
import dev.zdoctor.stream.Receipt;
import dev.zdoctor.stream.Streamer;
import dev.zdoctor.tensor.OutputTensor;
import java.io.ByteArrayInputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Streams a model, or one part of it, into its folder. Whoever finds every shard finished verifies
 * the whole and publishes it.
 */
public final class ModelWriter {
  private final OutputModel model;
  private final OutputFiles delivery;
  private final StepFindings found;
  private final Part part;
  private final Report.Builder report;
  private final Fingerprint fingerprint;

  public ModelWriter(OutputModel model, OutputFiles delivery, Part part, Report.Builder report) {
    this.model = model;
    this.delivery = delivery;
    this.part = part;
    this.report = report;
    this.found = new StepFindings(report, model.errors());
    this.fingerprint = Fingerprint.of(model, delivery);
  }

  public Fingerprint fingerprint() {
    return fingerprint;
  }

  /**
   * Writes this part, and publishes the model if it is the last.
   *
   * @param latest the delivery for the folder as it is at the end, when other files may have
   *     appeared in it. It throws a fault if they may not be replaced
   */
  public Written write(EngineSession session, Supplier<OutputFiles> latest) {
    if (wouldSpoil(delivery)) {
      return new Written.Withheld();
    }
    Privacy privacy =
        Privacy.of(model.inputs().stream().flatMap(input -> input.paths().stream()).toList());
    boolean alone = part.count() == 1;
    List<String> all = delivery.shards().stream().map(FilePlan.PlannedFile::name).toList();
    try (Streamer streamer = session.streamer(report);
        Staging staging =
            Staging.in(delivery.folder(), delivery.place(), fingerprint.job(), !alone)) {
      staging.restrict(privacy);
      if (staging.discardedShards() > 0) {
        found.add(
            Finding.warning(
                Code.STALE_FILE,
                "Removed "
                    + Words.count(staging.discardedShards(), "unpublished shard")
                    + " of a run with another source or other options.",
                "The parts of one job need the same options."));
      }
      // A part leaves these comparisons, which read the whole model, to the one that publishes.
      if (alone && !proved(streamer)) {
        return new Written.Refused(found.errors());
      }
      writeShare(staging, new HashSet<>(staging.unfinished(all)), streamer);
      List<String> open = staging.wasClaimed() ? List.of() : staging.unfinished(all);
      if (!open.isEmpty() || !staging.claimForPublishing()) {
        return new Written.LeftToOthers(open.size());
      }
      if (!(alone || proved(streamer)) || !verified(staging, all, streamer)) {
        staging.keepFinished(false);
        return new Written.Refused(found.errors());
      }
      OutputFiles last;
      try {
        last = latest.get();
      } catch (Fault inTheWay) {
        staging.keepFinished(true);
        throw inTheWay;
      }
      if (wouldSpoil(last)) {
        staging.keepFinished(false);
        return new Written.Withheld();
      }
      publish(staging, last, privacy);
      return new Written.Published(last, found.hasError());
    }
  }

  private boolean wouldSpoil(OutputFiles planned) {
    return found.hasError() && !planned.displacedWeights().isEmpty();
  }

  public boolean proved(Streamer streamer) {
    List<Finding> disproved =
        model.proofs().stream().flatMap(proof -> proof.apply(streamer).stream()).toList();
    found.addAll(disproved);
    return disproved.isEmpty();
  }

  private void writeShare(Staging staging, Set<String> unfinished, Streamer streamer) {
    List<FilePlan.PlannedFile> share = part.share(delivery.shards());
    List<FilePlan.PlannedFile> due =
        share.stream().filter(shard -> unfinished.contains(shard.name())).toList();
    report.fact("shards_written", due.size()).fact("shards_kept", share.size() - due.size());
    if (due.size() < share.size()) {
      report.conclude(
          "Kept "
              + Words.count(share.size() - due.size(), "shard")
              + " that an earlier run had finished.");
    }
    List<Path> files = staging.growing(due.stream().map(FilePlan.PlannedFile::name).toList());
    List<FileImage> images = due.stream().map(FilePlan.PlannedFile::image).toList();
    Disk.requireSpace(delivery.folder(), images.stream().mapToLong(FileImage::length).sum());
    Map<Storage, Integer> numbers = new HashMap<>();
    List<Storage> storages = model.storages();
    IntStream.range(0, storages.size())
        .forEach(number -> numbers.put(storages.get(number), number));
    streamer.write(
        IntStream.range(0, due.size())
            .mapToObj(
                index ->
                    new Destination(
                        files.get(index),
                        due.get(index).format(),
                        images.get(index),
                        receipt -> staging.finish(due.get(index).name(), receipt.encode(numbers))))
            .toList());
    model.inputs().forEach(input -> input.files().forEach(InputFile::requireUnchanged));
  }

  private boolean verified(Staging staging, List<String> shards, Streamer streamer) {
    List<Storage> storages = model.storages();
    Map<String, Scan> scans = new HashMap<>();
    for (String shard : shards) {
      Receipt receipt;
      try {
        receipt = Receipt.read(staging.receipt(shard), storages);
      } catch (Fault unreadable) {
        staging.keepFinished(false);
        throw unreadable;
      }
      streamer.credit(receipt);
      receipt.scans().forEach((name, scan) -> scans.merge(name, scan, Scan::plus));
    }
    List<Finding> refusals = new ArrayList<>(Integrity.ofWhatWasRead(streamer, model.inputs()));
    if (refusals.isEmpty()) {
      Values.overflow(model.outputs(), scans).ifPresent(refusals::add);
    }
    found.addAll(
        refusals.isEmpty()
            ? Values.judge(
                model.outputs().stream().map(OutputTensor::tensor).toList(),
                scans,
                model.main().location())
            : refusals);
    model.inputs().forEach(input -> report.unchecked(Integrity.unchecked(input)));
    return refusals.isEmpty();
  }

  private void publish(Staging staging, OutputFiles last, Privacy privacy) {
    staging.restrict(
        Privacy.of(
            last.companions().values().stream()
                .flatMap(companion -> companion.origin().stream())
                .toList()));
    last.companions().forEach((name, companion) -> companion.writeTo(staging.path(name)));
    for (FilePlan plan : last.plans()) {
      Path entry = staging.path(OutputFiles.entry(plan));
      if (plan.sharded()) {
        Disk.write(
            entry,
            new ByteArrayInputStream(
                new WeightsIndex(plan.fileByTensor(), plan.bytes(), fingerprint.content())
                    .toJson()));
      }
      // The plan was held against the config, so an output that reads back as the plan fits it too.
      if (last.readBack(staging.path(""), plan).isEmpty()) {
        staging.keepFinished(false);
        throw new Fault(
            Code.IO_ERROR,
            "The output in " + last.folder() + " did not read back as it was written.",
            "Keep the shards, and try an output folder on another disk.");
      }
      plan.shards().forEach(shard -> privacy.applyTo(staging.path(shard.name())));
    }
    staging.publish(last.names(), last.displaced(), last.keepIn());
  }
}
