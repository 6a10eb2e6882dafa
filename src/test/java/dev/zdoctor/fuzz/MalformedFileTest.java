package dev.zdoctor.fuzz;

import static dev.zdoctor.fuzz.Crafted.assertRefused;
import static dev.zdoctor.fuzz.Crafted.tuple;
import static dev.zdoctor.fuzz.Crafted.view;
import static dev.zdoctor.fuzz.Opcodes.text;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files that parse, but that PyTorch or safetensors would read otherwise, or not at all. */
class MalformedFileTest {
  private static final String PAIR = view(2, 0, tuple(2), tuple(1));

  @TempDir Path folder;

  private Path stateDict(String entries) throws IOException {
    return Crafted.torchFile(
        folder.resolve("a.bin"), "}(" + entries + "u", new byte[] {1, 2, 3, 4, 5, 6, 7, 8});
  }

  @Test
  void oneStorageInTwoDtypes() throws IOException {
    Path file =
        stateDict(text("a") + PAIR + text("b") + PAIR.replace("FloatStorage", "IntStorage"));
    assertRefused(Zdoctor.json("check", file), 1, "corrupt-file", file, "in two ways");
  }

  @Test
  void aViewOfAStorage() throws IOException {
    Path file = stateDict(text("a") + PAIR.replace("tQ", tuple(1, 1, 1) + "tQ"));
    assertRefused(Zdoctor.json("check", file), 2, "unsupported-layout", file, "view of a storage");
  }

  @Test
  void entriesThatOverlap() throws IOException {
    Path file = stateDict(text("a") + PAIR);
    byte[] bytes = Files.readAllBytes(file);
    int lastEntry = new String(bytes, ISO_8859_1).lastIndexOf("PK\1\2");
    Files.write(
        file, ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN).putInt(lastEntry + 42, 0).array());
    assertRefused(Zdoctor.json("check", file), 1, "corrupt-file", file, "overlaps");
  }

  @Test
  void metadataThatIsNotText() throws IOException {
    Path file =
        Crafted.safetensors(folder.resolve("a.safetensors"), "{'__metadata__':{'step':3}}", 0);
    assertRefused(Zdoctor.json("check", file), 1, "corrupt-file", file, "step in __metadata__");
  }

  @Test
  void aTensorNamedAsSafetensorsNamesItsMetadata() throws IOException {
    Path file = stateDict(text("__metadata__") + PAIR);
    Path out = folder.resolve("out");
    Zdoctor.json("consolidate", file, out).ends(2, "unsupported-layout");
    assertThat(out).doesNotExist();
    Zdoctor.json("consolidate", file, out, "--format=bin").succeeds();
  }
}
