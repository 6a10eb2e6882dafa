package dev.zdoctor.architecture;

import dev.zdoctor.finding.Finding;
import dev.zdoctor.tensor.Tensor;
import dev.zdoctor.tensor.Wrappers;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Tensors without their wrapper segments, and the way back to the names in the files. */
public final class Unwrapped {
  private final List<Tensor> tensors = new ArrayList<>();
  private final Map<String, String> fileNames = new HashMap<>();

  public Unwrapped(List<Tensor> wrapped) {
    List<String> names = new ArrayList<>();
    for (Tensor tensor : wrapped) {
      names.add(tensor.name());
    }
    Map<String, String> stripped = Wrappers.strip(names);
    for (Tensor tensor : wrapped) {
      String name = stripped.getOrDefault(tensor.name(), tensor.name());
      tensors.add(tensor.named(name));
      fileNames.put(name, tensor.name());
    }
  }

  public List<Tensor> tensors() {
    return Collections.unmodifiableList(tensors);
  }

  /** A name that no file has is returned as it is. */
  public String fileName(String name) {
    return fileNames.getOrDefault(name, name);
  }

  /** The finding with its tensors under the names in the files. */
  public Finding inFileNames(Finding finding) {
    return finding.aboutTensors(finding.tensors().stream().map(this::fileName).toList());
  }
}
