package dev.zdoctor.fuzz;

import static dev.zdoctor.fuzz.Opcodes.integer;
import static dev.zdoctor.fuzz.Opcodes.text;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Files that no writer makes. Pickled values are opcodes, a character for each byte. */
final class Crafted {
  private Crafted() {}

  static String tuple(long... values) {
    return Arrays.stream(values).mapToObj(Opcodes::integer).collect(joining("", "(", "t"));
  }

  static String each(int count, IntFunction<String> part) {
    return IntStream.range(0, count).mapToObj(part).collect(joining());
  }

  /** A view of the storage of {@link #torchFile}, which has {@code floats} elements. */
  static String view(long floats, long offset, String shape, String strides) {
    return "ctorch._utils\n_rebuild_tensor_v2\n(("
        + text("storage")
        + "ctorch\nFloatStorage\n"
        + text("0")
        + text("cpu")
        + integer(floats)
        + "tQ"
        + integer(offset)
        + shape
        + strides
        + "\u0089}tR";
  }

  static Path torchFile(Path file, String value, byte[] storage) throws IOException {
    return Files.write(
        file,
        TorchBytes.zip(
            new TreeMap<>(
                Map.of(
                    "a/data.pkl",
                    ("\u0080\2" + value + ".").getBytes(ISO_8859_1),
                    "a/data/0",
                    storage))));
  }

  static Path safetensors(Path file, String header, int dataBytes) throws IOException {
    return Files.write(
        file, Headers.file(header.replace('\'', '"').getBytes(UTF_8), new byte[dataBytes]));
  }

  static Path index(Path folder, Stream<String> files) throws IOException {
    List<String> names = files.toList();
    return Files.writeString(
        folder.resolve("model.safetensors.index.json"),
        IntStream.range(0, names.size())
            .mapToObj(at -> "\"t" + at + "\":\"" + names.get(at) + '"')
            .collect(joining(",", "{\"metadata\":{},\"weight_map\":{", "}}")));
  }

  /** Sets an entry of the dict that the file holds. */
  static void set(Path file, String key, String value) throws IOException {
    Files.write(
        file,
        TorchBytes.withPickle(
            file,
            pickle -> {
              byte[] bytes = pickle.bytes();
              return Damage.spliced(
                  bytes,
                  bytes.length - 1,
                  bytes.length - 1,
                  (text(key) + value + "s").getBytes(ISO_8859_1));
            }));
  }

  /** Changes every text in the pickles of a checkpoint's rank files. */
  static void rename(Path checkpoint, UnaryOperator<String> change) throws IOException {
    UnaryOperator<String> onOpcode =
        opcode -> opcode.startsWith("X") ? text(change.apply(opcode.substring(5))) : opcode;
    try (Stream<Path> paths = Files.walk(checkpoint)) {
      for (Path file : paths.filter(path -> path.toString().endsWith("_states.pt")).toList()) {
        Files.write(
            file,
            TorchBytes.withPickle(
                file, pickle -> new Opcodes(pickle.all().stream().map(onOpcode).toList()).bytes()));
      }
    }
  }

  /** Names of equal length that all have one hash code. */
  static String colliding(int number) {
    return each(17, bit -> (number >> bit & 1) == 0 ? "Aa" : "BB");
  }

  static void assertRefused(Zdoctor run, int exit, String code, Path file, String words) {
    assertThat(run.ends(exit, code).finding(code).path("message").asText())
        .contains(file.getFileName().toString(), words);
  }
}
