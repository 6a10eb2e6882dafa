package dev.zdoctor.fuzz;

import static dev.zdoctor.fuzz.Crafted.each;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.zdoctor.finding.Limits;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files past each limit, through scripts/zdoctor with a heap of 64 MB. */
class LimitsIT {
  @TempDir Path folder;

  private final Map<Path, String> wordsByFile = new LinkedHashMap<>();

  @Test
  void aDeclaredSizeIsRefusedUnread() throws Exception {
    wordsByFile.put(zip("pickle.bin", Limits.PICKLE_BYTES + 1, 56, 1), "bytes in a pickle");
    wordsByFile.put(
        zip("entries.bin", 1, 100_000_000, Limits.ZIP_ENTRIES + 1), "entries in an archive");
    wordsByFile.put(
        zip("directory.bin", 1, Limits.ZIP_DIRECTORY_BYTES + 1, 1), "archive's directory");
    Path header = folder.resolve("header.safetensors");
    write(header, 0, little(9).putLong(Limits.JSON_BYTES + 1).put((byte) '{'));
    write(header, Limits.JSON_BYTES + 8, little(1));
    wordsByFile.put(header, "bytes in a safetensors header");
    Path index = folder.resolve("long.bin.index.json");
    write(index, Limits.JSON_BYTES, little(1));
    wordsByFile.put(index, "bytes of JSON");
    assertEachIsRefused();
  }

  @Test
  void aCountIsRefusedWhenItIsReached() throws Exception {
    pickle("nesting.bin", "(".repeat(Limits.PICKLE_NESTING + 1), "nesting");
    pickle("stack.bin", "N".repeat(Limits.PICKLE_STACK + 1), "stack");
    pickle("memo.bin", "Nr\0\0\0\1", "memo");
    pickle(
        "objects.bin",
        ("(" + "N".repeat(1000) + "1").repeat(Limits.PICKLE_OBJECTS / 1000 + 1),
        "objects");
    pickle(
        "name.bin",
        "}" + Opcodes.text("x".repeat(Limits.NAME_CHARACTERS + 1)) + "Ns",
        "characters");
    wordsByFile.put(
        Files.writeString(
            folder.resolve("deep.bin.index.json"), "[".repeat(Limits.JSON_NESTING + 1)),
        "nesting depth");
    wordsByFile.put(
        Crafted.index(
            folder, IntStream.rangeClosed(0, Limits.INDEX_FILES).mapToObj(at -> "f" + at)),
        "files in an index");
    Path ranks =
        Samples.copy("z3-llama", folder.resolve("ckpt"))
            .resolve("global_step2/zero_pp_rank_1_mp_rank_00_model_states.pt");
    Crafted.set(ranks, "dp_world_size", Opcodes.integer(Limits.RANKS + 1));
    wordsByFile.put(ranks, "65,536 ranks");
    assertEachIsRefused();
  }

  @Test
  void whatFillsTheHeapBeforeALimitIsNamedToo() throws Exception {
    pickle("dicts.bin", "]" + "}\u0094a".repeat(Limits.PICKLE_MEMO + 1), "memory");
    String entry = "':{'dtype':'U8','shape':[0],'data_offsets':[0,0]}";
    wordsByFile.put(
        Crafted.safetensors(
            folder.resolve("tensors.safetensors"),
            "{'" + entry + each(Limits.TENSORS, at -> ",'" + at + entry) + "}",
            0),
        "memory");
    assertEachIsRefused();
  }

  private void pickle(String name, String opcodes, String words) throws IOException {
    wordsByFile.put(Crafted.torchFile(folder.resolve(name), opcodes, new byte[0]), words);
  }

  private void assertEachIsRefused() throws Exception {
    Path errors = folder.resolve("stderr");
    ProcessBuilder builder =
        new ProcessBuilder("scripts/zdoctor", "check", "--json").redirectError(errors.toFile());
    wordsByFile.keySet().forEach(file -> builder.command().add(file.toString()));
    builder.environment().put("ZDOCTOR_JAVA_OPTS", "-Xmx64m");
    Process process = builder.start();
    String out = new String(process.getInputStream().readAllBytes(), UTF_8);
    Zdoctor run = new Zdoctor(process.waitFor(), out, Files.readString(errors));
    run.ends(2, wordsByFile.keySet().stream().map(file -> "limit-exceeded").toArray(String[]::new));
    assertThat(run.err()).doesNotContain("Exception", "Error");
    for (JsonNode report : run.reports()) {
      Path file = Path.of(report.path("path").asText());
      assertThat(report.path("findings").get(0).path("message").asText())
          .contains(file.getFileName().toString(), wordsByFile.get(file));
    }
  }

  /** A sparse zip64 file with one entry, whose end record says what it is told to. */
  private Path zip(String name, int pickleBytes, int directoryBytes, int entries)
      throws IOException {
    Path file = folder.resolve(name);
    long directory = 30L + pickleBytes;
    long end = directory + directoryBytes;
    write(file, 0, little(30).putInt(0x04034b50));
    write(
        file,
        directory,
        little(56)
            .putInt(0x02014b50)
            .putInt(20, pickleBytes)
            .putInt(24, pickleBytes)
            .putShort(28, (short) 10)
            .put(46, "a/data.pkl".getBytes(ISO_8859_1)));
    write(
        file,
        end,
        little(98)
            .putInt(0x06064b50)
            .putLong(32, entries)
            .putLong(40, directoryBytes)
            .putLong(48, directory)
            .putInt(56, 0x07064b50)
            .putLong(64, end)
            .putInt(76, 0x06054b50));
    return file;
  }

  private static ByteBuffer little(int length) {
    return ByteBuffer.allocate(length).order(LITTLE_ENDIAN);
  }

  private static void write(Path file, long position, ByteBuffer bytes) throws IOException {
    try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
      out.getChannel().write(bytes.clear(), position);
    }
  }
}
