package dev.zdoctor.app;

import static java.util.Objects.requireNonNull;

import dev.zdoctor.check.Integrity;
import dev.zdoctor.check.Values;
import dev.zdoctor.format.WeightsIndex;
import dev.zdoctor.model.Finding;
import dev.zdoctor.model.Output;
import dev.zdoctor.model.Report;
import dev.zdoctor.model.Source;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.plan.OutputPlan;
import dev.zdoctor.stream.Streamer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** What a folder may hold already, as when a job is submitted again after it has published. */
record EarlierOutput(Product product, Delivery delivery) {

  /** Whether a comparison is worth its time. An index says which job wrote it. */
  boolean mayBe(Fingerprint fingerprint) {
    OutputPlan plan = delivery.plans().get(0);
    return delivery
        .readBack(delivery.folder(), plan)
        .filter(
            written ->
                !plan.sharded()
                    || WeightsIndex.read(written.location())
                        .fingerprint()
                        .equals(fingerprint.content()))
        .isPresent();
  }

  /**
   * Whether the folder holds the product, value for value. If so, the report gets the findings that
   * writing it would have given.
   */
  boolean isTheProduct(Streamer streamer, Report.Builder report) {
    if (!delivery.companions().isEmpty()
        || !delivery.names().containsAll(delivery.displacedNames())) {
      return false;
    }
    List<Finding> findings = new ArrayList<>();
    for (OutputPlan plan : delivery.plans()) {
      Source written = delivery.readBack(delivery.folder(), plan).orElse(null);
      if (written == null) {
        return false;
      }
      Map<String, Tensor> byName =
          written.tensors().stream().collect(Collectors.toMap(Tensor::name, Function.identity()));
      List<Tensor> planned = plan.outputs().stream().map(Output::tensor).toList();
      if (!streamer
          .differing(
              planned.stream()
                  .map(
                      tensor ->
                          new Streamer.Pair(tensor, requireNonNull(byName.get(tensor.name()))))
                  .toList())
          .isEmpty()) {
        return false;
      }
      findings.addAll(
          Values.judge(planned, streamer.scan(written.tensors()), product.main().location()));
    }
    if (!Integrity.ofWhatWasRead(streamer, product.inputs()).isEmpty()) {
      return false;
    }
    product.proofs().forEach(proof -> findings.addAll(proof.apply(streamer)));
    report.addAll(findings);
    return true;
  }
}
