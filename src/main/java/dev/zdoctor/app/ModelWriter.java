package dev.zdoctor.app;

import dev.zdoctor.check.Integrity;
import dev.zdoctor.check.Values;
import dev.zdoctor.engine.Scan;
import dev.zdoctor.format.Disk;
import dev.zdoctor.format.FileImage;
import dev.zdoctor.format.Staging;
import dev.zdoctor.format.WeightsIndex;
import dev.zdoctor.layout.Exports;
import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Output;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.plan.OutputPlan;
import dev.zdoctor.stream.Destination;
import dev.zdoctor.stream.Streamer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Streams a product into its folder, and publishes it only once it is verified. */
final class ModelWriter {
  private ModelWriter() {}

  /** Returns whether it was published. If not, the report says why and the folder is as it was. */
  static boolean write(
      Product product, Delivery delivery, Worksite worksite, Report.Builder report) {
    List<OutputPlan.Shard> shards = delivery.shards();
    List<FileImage> images =
        shards.stream().map(shard -> delivery.format().image(shard.outputs())).toList();
    Disk.requireSpace(delivery.folder(), images.stream().mapToLong(FileImage::length).sum());
    try (Streamer streamer = worksite.streamer(report);
        Staging staging = Staging.in(delivery.folder())) {
      List<Finding> disproved =
          product.proofs().stream().flatMap(proof -> proof.apply(streamer).stream()).toList();
      if (!disproved.isEmpty()) {
        report.addAll(disproved);
        return false;
      }
      delivery.companions().forEach((name, companion) -> companion.writeTo(staging.path(name)));
      Map<String, Scan> scans =
          streamer.write(
              IntStream.range(0, images.size())
                  .mapToObj(
                      index ->
                          new Destination(
                              staging.path(shards.get(index).name()),
                              delivery.format(),
                              images.get(index)))
                  .toList());

      List<Finding> refusals = new ArrayList<>(Integrity.ofWhatWasRead(streamer, product.inputs()));
      if (refusals.isEmpty()) {
        Values.overflow(product.outputs(), scans).ifPresent(refusals::add);
      }
      if (!refusals.isEmpty()) {
        report.addAll(refusals);
        return false;
      }
      report.addAll(
          Values.judge(
              product.outputs().stream().map(Output::tensor).toList(),
              scans,
              product.main().location()));
      product.inputs().forEach(input -> report.unchecked(Integrity.unchecked(input)));

      for (OutputPlan plan : delivery.plans()) {
        Path entry = staging.path(Delivery.entry(plan));
        if (plan.sharded()) {
          new Companion.Made(
                  new WeightsIndex(plan.fileByTensor(), plan.bytes())::toJson, Optional.empty())
              .writeTo(entry);
        }
        requireAsPlanned(Exports.read(entry, Source.Kind.EXPORT), plan, delivery.folder());
      }
      staging.publish(delivery.names(), delivery.displaced(), delivery.keepIn());
      return true;
    }
  }

  /** The plan was held against the config, so an output that reads back as the plan fits it too. */
  private static void requireAsPlanned(Source written, OutputPlan plan, Path folder) {
    Set<List<Object>> found =
        written.tensors().stream()
            .map(tensor -> List.<Object>of(tensor.name(), tensor.dtype(), tensor.shape()))
            .collect(Collectors.toSet());
    List<List<Object>> planned =
        plan.outputs().stream()
            .map(output -> List.<Object>of(output.name(), output.dtype(), output.tensor().shape()))
            .toList();
    if (!written.readable() || found.size() != planned.size() || !found.containsAll(planned)) {
      String detail =
          written.findings().stream()
              .map(Finding::message)
              .findFirst()
              .orElse("Its tensors are not the planned ones.");
      throw new Fault(
          Code.IO_ERROR,
          "The output in " + folder + " did not read back as it was written. " + detail,
          "Keep the shards, and try an output folder on another disk.");
    }
  }
}
