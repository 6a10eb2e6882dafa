package dev.zdoctor.lora;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.tensor.Tensor;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Two tensors that would be written under one name. Their order never decides between them. */
public final class Rivals {
  private Rivals() {}

  public static Fault fault(String first, String second) {
    return new Fault(
        Finding.error(
                Code.MIXED_SAVE,
                first
                    + " and "
                    + second
                    + " stand for the same weight, and nothing shows which one the model used.",
                "Take the weights from the shards, or save them again with the library that trained"
                    + " them.")
            .aboutTensors(Stream.of(first, second).distinct().toList()));
  }

  /** Throws a fault if a name is there twice. */
  public static List<Tensor> requireNone(List<Tensor> tensors) {
    Set<String> names = new HashSet<>();
    for (Tensor tensor : tensors) {
      if (!names.add(tensor.name())) {
        throw fault(tensor.name(), tensor.name());
      }
    }
    return tensors;
  }
}
