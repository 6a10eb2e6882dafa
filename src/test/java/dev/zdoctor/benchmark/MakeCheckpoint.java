package dev.zdoctor.benchmark;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.zdoctor.finding.Facts;
import dev.zdoctor.io.JsonStyle;
import dev.zdoctor.support.Stage3Save;
import dev.zdoctor.tensor.Shape;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Writes a full-size Llama checkpoint for scripts/benchmark. */
public final class MakeCheckpoint {
  private static final int VOCABULARY = 32001;
  private static final int HEAD_SIZE = 64;
  private static final int PATTERN_ELEMENTS = 999_983;

  private MakeCheckpoint() {}

  /**
   * Takes the folder, the hidden size, the number of layers, the number of ranks, and then
   * `moments` for Adam's state.
   */
  public static void main(String[] arguments) throws IOException {
    Path folder = Path.of(arguments[0]);
    int hidden = Integer.parseInt(arguments[1]);
    int layers = Integer.parseInt(arguments[2]);
    byte[] pattern = new byte[PATTERN_ELEMENTS * Float.BYTES];
    Random random = new Random(1);
    for (ByteBuffer values = ByteBuffer.wrap(pattern).order(LITTLE_ENDIAN);
        values.hasRemaining(); ) {
      values.putFloat((float) (0.02 * random.nextGaussian()));
    }
    byte[] squares = pattern.clone();
    for (int top = Float.BYTES - 1; top < squares.length; top += Float.BYTES) {
      squares[top] &= 0x7f;
    }
    new Stage3Save(
            List.of(shapes(hidden, layers)),
            Integer.parseInt(arguments[3]),
            (name, start, end, out) -> {
              for (long element = start; element < end; ) {
                int at = Math.floorMod(element + name.hashCode(), PATTERN_ELEMENTS);
                int count = (int) Math.min(end - element, PATTERN_ELEMENTS - at);
                out.write(
                    name.startsWith("exp_avg_sq ") ? squares : pattern,
                    at * Float.BYTES,
                    count * Float.BYTES);
                element += count;
              }
            },
            arguments.length > 4)
        .writeTo(folder);
    Files.write(
        folder.resolve("config.json"),
        JsonStyle.INDENTED.write(
            Facts.of(
                "model_type",
                "llama",
                "architectures",
                List.of("LlamaForCausalLM"),
                "vocab_size",
                VOCABULARY,
                "hidden_size",
                hidden,
                "intermediate_size",
                4 * hidden,
                "num_hidden_layers",
                layers,
                "num_attention_heads",
                hidden / HEAD_SIZE,
                "num_key_value_heads",
                hidden / HEAD_SIZE / 4,
                "tie_word_embeddings",
                false)));
  }

  private static Map<String, Shape> shapes(long hidden, int layers) {
    Map<String, Shape> shapes = new LinkedHashMap<>();
    shapes.put("model.embed_tokens.weight", Shape.of(VOCABULARY, hidden));
    for (int layer = 0; layer < layers; layer++) {
      String prefix = "model.layers." + layer + ".";
      List.of("q", "o")
          .forEach(
              name ->
                  shapes.put(
                      prefix + "self_attn." + name + "_proj.weight", Shape.of(hidden, hidden)));
      List.of("k", "v")
          .forEach(
              name ->
                  shapes.put(
                      prefix + "self_attn." + name + "_proj.weight", Shape.of(hidden / 4, hidden)));
      List.of("gate", "up")
          .forEach(
              name ->
                  shapes.put(
                      prefix + "mlp." + name + "_proj.weight", Shape.of(4 * hidden, hidden)));
      shapes.put(prefix + "mlp.down_proj.weight", Shape.of(hidden, 4 * hidden));
      List.of("input", "post_attention")
          .forEach(name -> shapes.put(prefix + name + "_layernorm.weight", Shape.of(hidden)));
    }
    shapes.put("model.norm.weight", Shape.of(hidden));
    shapes.put("lm_head.weight", Shape.of(VOCABULARY, hidden));
    return shapes;
  }
}
