package dev.zdoctor.pickle;

import dev.zdoctor.finding.Words;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * What {@code torch.load(weights_only=True)} takes, which is how transformers and PEFT open a
 * pickle.
 */
public final class WeightsOnly {
  private static final Pattern ALLOWED =
      Pattern.compile(
          "collections\\.(OrderedDict|Counter)|_codecs\\.encode|(builtins|__builtin__)\\.(bytearray|set|complex)"
              + "|torch\\.(Size|Tensor|device|nn\\.parameter\\.Parameter|serialization\\._get_layout|_tensor\\._rebuild_from_type_v2)"
              + "|torch\\._utils\\._rebuild_\\w+|torch\\.(cuda\\.|storage\\.)?(sparse\\.)?\\w+(Storage|Tensor)"
              + "|torch\\.(bool|per_(tensor|channel)_\\w+|(b?float|q?u?int|complex|bits)\\d\\w*)");

  /** The opcodes that its reader knows, all of protocol 2. */
  private static final String OPCODES =
      "\u0080\u0081\u0085\u0086\u0087\u0088\u0089\u008a\u008f()]}abcehjqrstuGJKMNQRUX";

  private WeightsOnly() {}

  /** Why it refuses the pickle, as a noun phrase. */
  public static Optional<String> objection(Pickle pickle) {
    List<String> others =
        pickle.globals().stream().filter(Predicate.not(ALLOWED.asMatchPredicate())).toList();
    if (!others.isEmpty()) {
      return Optional.of("objects of " + Words.examples(others));
    }
    return pickle.opcodes().stream().anyMatch(opcode -> OPCODES.indexOf(opcode) < 0)
        ? Optional.of("a newer pickle protocol")
        : Optional.empty();
  }
}
