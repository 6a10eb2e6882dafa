package dev.zdoctor.format;

import dev.zdoctor.tensor.OutputTensor;
import java.nio.file.Path;
import java.util.List;

/** A file format for weights. */
public interface OutputFormat {

  /** What {@code --format} calls it. */
  String name();

  List<String> extensions();

  /** The name of an unsharded model in this format, such as {@code model.safetensors}. */
  String modelFile();

  String adapterFile();

  FileImage image(List<OutputTensor> outputs);

  /** Creates the file, which must not exist. */
  Sink create(Path file, FileImage image);
}
