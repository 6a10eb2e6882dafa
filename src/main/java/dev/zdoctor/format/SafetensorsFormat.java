package dev.zdoctor.format;

import dev.zdoctor.tensor.OutputTensor;
import java.nio.file.Path;
import java.util.List;

/** Writes safetensors files. */
public final class SafetensorsFormat implements OutputFormat {

  @Override
  public String name() {
    return "safetensors";
  }

  @Override
  public List<String> extensions() {
    return List.of(".safetensors");
  }

  @Override
  public String modelFile() {
    return "model.safetensors";
  }

  @Override
  public String adapterFile() {
    return "adapter_model.safetensors";
  }

  @Override
  public FileImage image(List<OutputTensor> outputs) {
    List<OutputTensor> ordered = FileImage.widestFirst(outputs);
    return FileImage.packed(SafetensorsHeader.write(ordered), ordered);
  }

  @Override
  public Sink create(Path file, FileImage image) {
    return new FileSink(file, image.length());
  }
}
