package dev.zdoctor.write;

import dev.zdoctor.finding.Fault;
import dev.zdoctor.io.Disk;
import dev.zdoctor.io.TextFiles;
import dev.zdoctor.io.staging.Privacy;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Supplier;

/** A small file that goes into the output beside the weights. */
public sealed interface Companion {

  InputStream open() throws IOException;

  /** The input that it is made from. */
  Optional<Path> origin();

  /** A file as it is, less a byte-order mark. */
  record Copied(Path file) implements Companion {
    @Override
    public InputStream open() throws IOException {
      return TextFiles.openPlain(file);
    }

    @Override
    public Optional<Path> origin() {
      return Optional.of(file);
    }
  }

  /** A file, byte for byte. */
  record Exact(Path file) implements Companion {
    @Override
    public InputStream open() throws IOException {
      return Files.newInputStream(file);
    }

    @Override
    public Optional<Path> origin() {
      return Optional.of(file);
    }
  }

  /** Bytes that zdoctor made. */
  record Made(Supplier<byte[]> content, Optional<Path> origin) implements Companion {
    @Override
    public InputStream open() {
      return new ByteArrayInputStream(content.get());
    }
  }

  default void writeTo(Path target) {
    try (InputStream content = open()) {
      Disk.write(target, content);
      Privacy.of(origin().stream().toList()).applyTo(target);
    } catch (IOException e) {
      throw Fault.io(origin().orElse(target), e);
    }
  }

  default boolean isAlreadyAt(Path target) {
    if (!Files.isRegularFile(target)) {
      return false;
    }
    try (InputStream content = open()) {
      return Arrays.equals(content.readAllBytes(), Files.readAllBytes(target));
    } catch (IOException e) {
      throw Fault.io(target, e);
    }
  }
}
