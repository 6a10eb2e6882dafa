package dev.zdoctor.io;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;

/** A file as it was before it was first read, so that a save still under way can be noticed. */
public record InputFile(Path path, long size, FileTime modified) {

  public static InputFile of(Path path) {
    try {
      BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
      if (!attributes.isRegularFile()) {
        throw Fault.corrupt(path, "is not a regular file");
      }
      return new InputFile(path, attributes.size(), attributes.lastModifiedTime());
    } catch (IOException e) {
      throw Fault.io(path, e);
    }
  }

  public void requireUnchanged() {
    if (!Files.isRegularFile(path) || !equals(of(path))) {
      throw changed(path);
    }
  }

  public static Fault changed(Path path) {
    return Fault.about(
        Code.SAVE_IN_PROGRESS,
        path,
        "changed while it was being read",
        "Wait until the save or copy has finished, then run again.");
  }
}
