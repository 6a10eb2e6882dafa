package dev.zdoctor.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.zdoctor.model.Code;
import dev.zdoctor.model.Fault;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** Tells from a file's first bytes what it is, or what went wrong with it. */
enum Magic {
  ZIP,
  LEGACY_TORCH,
  SAFETENSORS;

  private static final int LENGTH = 64;
  private static final Pattern LEGACY_START =
      Pattern.compile(
          "\\x80[\\x02-\\x05](\\x95.{8})?\\x8a\\x0a\\x6c\\xfc\\x9c\\x46", Pattern.DOTALL);

  static Magic of(FileChannel channel, Path file) throws IOException {
    String start =
        ISO_8859_1
            .decode(Bytes.read(channel, 0, (int) Math.min(LENGTH, channel.size())))
            .toString();
    if (start.isEmpty()) {
      throw Fault.corrupt(file, "is empty: its writer stopped before the first byte");
    }
    if (start.startsWith("version https://git-lfs")) {
      throw Fault.about(
          Code.CORRUPT_FILE,
          file,
          "is a Git LFS pointer, not the data that it stands for",
          "Fetch the data in that repository with: git lfs pull");
    }
    if (start.length() > Long.BYTES
        && start.startsWith("\0\0\0\0", 4)
        && start.substring(Long.BYTES).strip().startsWith("{")) {
      return SAFETENSORS;
    }
    if (start.startsWith("PK\3\4")) {
      return ZIP;
    }
    if (LEGACY_START.matcher(start).lookingAt()) {
      return LEGACY_TORCH;
    }
    if (start.strip().startsWith("<")) {
      throw Fault.corrupt(file, "is a web page, probably from a download that failed");
    }
    throw Fault.corrupt(
        file,
        "is cut short or overwritten: it starts like neither a torch.save nor a safetensors file");
  }
}
