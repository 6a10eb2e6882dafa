package dev.zdoctor.format;

import dev.zdoctor.finding.Words;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Every format that weights can be written in; the first is the default. */
public final class OutputFormats {
  public static final List<OutputFormat> ALL = List.of(new SafetensorsFormat(), new TorchFormat());
  public static final OutputFormat DEFAULT = ALL.get(0);

  private OutputFormats() {}

  /** Throws {@link IllegalArgumentException} for an unknown name. */
  public static OutputFormat named(String name) {
    return ALL.stream()
        .filter(format -> format.name().equalsIgnoreCase(name))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "use "
                        + ALL.stream()
                            .map(OutputFormat::name)
                            .collect(Collectors.joining(" or "))));
  }

  /** The format that an output path asks for by naming one file. */
  public static Optional<OutputFormat> ofFile(Path out) {
    return ALL.stream()
        .filter(
            format ->
                !Files.isDirectory(out)
                    && format.extensions().stream().anyMatch(Words.name(out)::endsWith))
        .findFirst();
  }
}
