package dev.zdoctor.format;

import dev.zdoctor.model.Output;
import java.nio.file.Path;
import java.util.List;

/** A file format for weights. */
public interface OutputFormat {

  /** The name of an unsharded model in this format, such as {@code model.safetensors}. */
  String modelFile();

  FileImage image(List<Output> outputs);

  /** Creates the file, which must not exist. */
  Sink create(Path file, FileImage image);
}
