package dev.zdoctor.write;

import dev.zdoctor.check.data.Integrity;
import dev.zdoctor.check.data.LiveCopyCheck;
import dev.zdoctor.check.data.Values;
import dev.zdoctor.engine.Scan;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Report;
import dev.zdoctor.finding.StepFindings;
import dev.zdoctor.format.WeightsIndex;
import dev.zdoctor.io.Disk;
import dev.zdoctor.io.staging.Staging;
import dev.zdoctor.stream.EngineSession;
import dev.zdoctor.stream.Streamer;
import dev.zdoctor.tensor.OutputTensor;
import java.io.ByteArrayInputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Supplier;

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

    try (Streamer streamer = session.streamer(model.outputs(), report);
        SharedWork work =
            new SharedWork(
                delivery.folder(), delivery.place(), fingerprint, model.inputs(), part, report)) {
      Staging staging = work.staging();
      LiveCopyCheck.prepare(model.saved(), streamer);
      OptionalInt toCome = work.write(delivery.shards(), streamer);
      if (toCome.isPresent()) {
        return new Written.LeftToOthers(toCome.getAsInt());
      }
      Map<String, Scan> scans = work.credit(delivery.shards(), streamer);
      if (!proved(streamer) || !verified(scans, streamer)) {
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
      publish(work, last);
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

  private boolean verified(Map<String, Scan> scans, Streamer streamer) {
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

    return refusals.isEmpty();
  }

  private void publish(SharedWork work, OutputFiles last) {
    Staging staging = work.staging();
    work.complete(last.shards(), last.companions());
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
        throw work.unreadable();
      }
    }
    staging.publish(last.names(), last.displaced(), last.keepIn());
  }
}
