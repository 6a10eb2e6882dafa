package dev.zdoctor.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.zdoctor.finding.Words;
import dev.zdoctor.tensor.OutputTensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A file format that weights can be written in. */
public enum OutputFormat {
  SAFETENSORS("model.safetensors", "adapter_model.safetensors", "safetensors"),
  /** A state dict, as torch.save writes it. */
  BIN("pytorch_model.bin", "adapter_model.bin", "bin|pt");

  private static final String ARCHIVE = "archive/";

  private final String modelFile;
  private final String adapterFile;
  private final Pattern fileName;

  OutputFormat(String modelFile, String adapterFile, String extensions) {
    this.modelFile = modelFile;
    this.adapterFile = adapterFile;
    this.fileName = Pattern.compile("(?s).*\\.(" + extensions + ")");
  }

  /** Throws {@link IllegalArgumentException} for an unknown name. */
  public static OutputFormat named(String name) {
    return Stream.of(values())
        .filter(format -> format.label().equalsIgnoreCase(name))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "use "
                        + Stream.of(values())
                            .map(OutputFormat::label)
                            .collect(Collectors.joining(" or "))));
  }

  /** The format that an output path asks for by naming one file. */
  public static Optional<OutputFormat> ofFile(Path out) {
    return Stream.of(values())
        .filter(
            format -> !Files.isDirectory(out) && format.fileName.matcher(Words.name(out)).matches())
        .findFirst();
  }

  /** What {@code --format} calls it. */
  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** The name of an unsharded model in this format. */
  public String modelFile() {
    return modelFile;
  }

  public String adapterFile() {
    return adapterFile;
  }

  public FileImage image(List<OutputTensor> outputs) {
    return switch (this) {
      case SAFETENSORS -> safetensors(FileImage.widestFirst(outputs));
      case BIN -> torchZip(outputs);
    };
  }

  /** Creates the file, which must not exist. */
  public Sink create(Path file, FileImage image) {
    FileSink sink = new FileSink(file, image.length());
    return switch (this) {
      case SAFETENSORS -> sink;
      case BIN -> new CrcFillingSink(sink, image);
    };
  }

  private static FileImage safetensors(List<OutputTensor> ordered) {
    return FileImage.packed(SafetensorsHeader.write(ordered), ordered);
  }

  private static FileImage torchZip(List<OutputTensor> outputs) {
    ZipImage zip = new ZipImage();
    zip.add(ARCHIVE + "data.pkl", StateDictPickle.of(outputs));
    zip.add(ARCHIVE + "byteorder", "little".getBytes(UTF_8));
    for (int key = 0; key < outputs.size(); key++) {
      zip.add(ARCHIVE + "data/" + key, outputs.get(key));
    }
    zip.add(ARCHIVE + "version", "3\n".getBytes(UTF_8));
    return zip.finish();
  }
}
