package dev.zdoctor.format;

import java.util.List;
import java.util.Map;

/** What a weights file holds besides its tensors. */
public sealed interface Envelope {
  Envelope NONE = new Metadata(Map.of());

  /** Text in a safetensors header. */
  record Metadata(Map<String, String> entries) implements Envelope {}

  /** Some entries of a torch.save file, beside the tensors under {@code state_dict}. */
  record Around(TorchFile file, List<String> keys) implements Envelope {}
}
