package dev.zdoctor.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.zdoctor.tensor.OutputTensor;
import java.nio.file.Path;
import java.util.List;

/** Writes state dicts as torch.save does. */
public final class TorchFormat implements OutputFormat {
  private static final String ROOT = "archive/";

  @Override
  public String name() {
    return "bin";
  }

  @Override
  public List<String> extensions() {
    return List.of(".bin", ".pt");
  }

  @Override
  public String modelFile() {
    return "pytorch_model.bin";
  }

  @Override
  public String adapterFile() {
    return "adapter_model.bin";
  }

  @Override
  public FileImage image(List<OutputTensor> outputs) {
    ZipImage zip = new ZipImage();
    zip.add(ROOT + "data.pkl", StateDictPickle.of(outputs));
    zip.add(ROOT + "byteorder", "little".getBytes(UTF_8));
    for (int key = 0; key < outputs.size(); key++) {
      zip.add(ROOT + "data/" + key, outputs.get(key));
    }
    zip.add(ROOT + "version", "3\n".getBytes(UTF_8));
    return zip.finish();
  }

  @Override
  public Sink create(Path file, FileImage image) {
    return new CrcFillingSink(new FileSink(file, image.length()), image);
  }
}
