package dev.zdoctor.format;

import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import dev.zdoctor.model.InputFile;
import dev.zdoctor.model.Limits;
import dev.zdoctor.model.Storage;
import dev.zdoctor.model.Stored;
import dev.zdoctor.model.Tensor;
import dev.zdoctor.model.View;
import dev.zdoctor.model.Words;
import dev.zdoctor.pickle.Value;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** One file of exported weights: safetensors, or a state dict that torch.save wrote. */
public record WeightsFile(
    InputFile input, List<Tensor> tensors, List<Storage> storages, List<String> unsafeGlobals) {
  private static final List<String> STATE_DICT_KEYS =
      List.of("state_dict", "module", "model", "model_state_dict");

  /** Loaders go by the extension, so this does too. */
  public static WeightsFile read(Path file) {
    return Limits.withinHeap(
        file,
        () ->
            Words.name(file).endsWith(".safetensors")
                ? safetensors(file)
                : stateDict(TorchFile.read(file)));
  }

  private static WeightsFile safetensors(Path file) {
    InputFile input = InputFile.of(file);
    try (FileChannel channel = FileChannel.open(file)) {
      if (Magic.of(channel, file) != Magic.SAFETENSORS) {
        throw Fault.about(
            Code.CORRUPT_FILE,
            file,
            "is a torch.save file under the name of a safetensors file",
            "Give it a name that ends in .bin.");
      }
      List<Tensor> tensors = SafetensorsHeader.read(channel, input);
      return new WeightsFile(
          input,
          tensors,
          tensors.stream().map(tensor -> ((Stored) tensor.recipe()).storage()).toList(),
          List.of());
    } catch (IOException e) {
      input.requireUnchanged();
      throw Fault.io(file, e);
    }
  }

  private static WeightsFile stateDict(TorchFile file) {
    Value dict =
        Stream.concat(STATE_DICT_KEYS.stream().map(file.root()::get), Stream.of(file.root()))
            .filter(
                candidate -> candidate.entries().values().stream().anyMatch(TorchFile::isTensor))
            .findFirst()
            .orElse(file.root());
    Map<String, Value> entries = dict.entries();
    if (entries.size() > Limits.TENSORS) {
      throw Fault.limit(file.path(), "tensors", Limits.TENSORS);
    }
    List<Tensor> tensors = new ArrayList<>();
    Map<View, Tensor> firstWithView = new HashMap<>();
    entries.forEach(
        (name, value) -> {
          if (TorchFile.isTensor(value)) {
            Tensor tensor = file.tensor(value, name, Tensor.Role.UNKNOWN);
            Tensor same =
                tensor.elements() == 0 || tensor.isPlaceholder()
                    ? null
                    : firstWithView.putIfAbsent(new View(tensor), tensor);
            tensors.add(same == null ? tensor : same.aliasedAs(name));
          }
        });
    return new WeightsFile(
        file.input(), tensors, List.copyOf(file.storages().values()), file.unsafeGlobals());
  }
}
