package dev.zdoctor.command.explain;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.zdoctor.finding.Code;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One code's entry in codes.md, the text that the docs also show. */
public record Manual(String meaning, String importance, String remedy) {

  public static Manual of(Code code) {
    Matcher entry =
        Pattern.compile(
                "### "
                    + code.id()
                    + "\n\n(.+)\n\n\\*\\*Why it matters\\.\\*\\* (.+)\n\n"
                    + "\\*\\*What to do\\.\\*\\* (.+)\n")
            .matcher(page());
    if (!entry.find()) {
      throw new IllegalStateException("codes.md has no whole entry for " + code.id());
    }
    return new Manual(entry.group(1), entry.group(2), entry.group(3));
  }

  static String page() {
    try (InputStream text = Manual.class.getResourceAsStream("codes.md")) {
      return new String(text.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
