package dev.zdoctor.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.zdoctor.cli.Console;
import dev.zdoctor.cli.Main;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** One run of the command line inside this JVM. */
public record Zdoctor(int exit, String out, String err) {

  public static Zdoctor text(Object... arguments) {
    return with(Map.of(), "", arguments);
  }

  public static Zdoctor json(Object... arguments) {
    return text(Stream.concat(Arrays.stream(arguments), Stream.of("--json")).toArray());
  }

  public static Zdoctor with(Map<String, String> environment, String input, Object... arguments) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    Console console =
        new Console(
            new ByteArrayInputStream(input.getBytes(UTF_8)),
            new PrintWriter(out),
            new PrintWriter(err),
            environment,
            false,
            false,
            0);
    int exit =
        Main.run(console, Arrays.stream(arguments).map(String::valueOf).toArray(String[]::new));
    return new Zdoctor(exit, out.toString(), err.toString());
  }

  public List<JsonNode> reports() {
    out.lines().forEach(ReportSchema::validate);
    return out.lines().map(Zdoctor::parse).toList();
  }

  public JsonNode report() {
    return reports().get(0);
  }

  public List<JsonNode> findings() {
    return reports().stream().flatMap(report -> report.path("findings").valueStream()).toList();
  }

  public JsonNode finding(String code) {
    return findings().stream()
        .filter(finding -> finding.path("code").asText().equals(code))
        .findFirst()
        .orElseThrow(() -> new AssertionError("no " + code + " in " + out));
  }

  public List<String> errors() {
    return codes("error");
  }

  public List<String> warnings() {
    return codes("warning");
  }

  public List<String> codes(String severity) {
    return findings().stream()
        .filter(finding -> finding.path("severity").asText().equals(severity))
        .map(finding -> finding.path("code").asText())
        .toList();
  }

  public Zdoctor succeeds() {
    return ends(0);
  }

  /** Asserts the exit code and exactly these errors. */
  public Zdoctor ends(int status, String... errors) {
    assertThat(errors()).as(out).containsExactlyInAnyOrder(errors);
    assertThat(exit).as(out).isEqualTo(status);
    return this;
  }

  public static JsonNode parse(String json) {
    try {
      return new ObjectMapper().readTree(json);
    } catch (IOException e) {
      throw new AssertionError("not JSON: " + json, e);
    }
  }
}
