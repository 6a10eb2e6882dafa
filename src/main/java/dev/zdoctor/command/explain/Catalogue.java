package dev.zdoctor.command.explain;

import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * The contents of signatures.yaml.
 *
 * @param phrases lists that several signatures share
 * @param signatures causes before their consequences
 */
record Catalogue(Map<String, List<String>> phrases, List<Signature> signatures) {

  static Catalogue load() {
    try (InputStream data = Catalogue.class.getResourceAsStream("signatures.yaml")) {
      return YAMLMapper.builder()
          .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_ENUMS)
          .build()
          .readValue(data, Catalogue.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Each loader's way to report two shapes. */
  List<String> mismatches() {
    return expand(List.of("$mismatch"));
  }

  List<String> expand(List<String> entries) {
    return entries.stream()
        .flatMap(
            entry ->
                entry.startsWith("$")
                    ? Objects.requireNonNull(phrases.get(entry.substring(1)), entry).stream()
                    : Stream.of(entry))
        .toList();
  }

  Signature named(String id) {
    return signatures.stream()
        .filter(signature -> signature.id().equals(id))
        .findFirst()
        .orElseThrow(() -> new IllegalArgumentException("no signature is called " + id));
  }
}
