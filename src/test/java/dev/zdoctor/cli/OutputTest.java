package dev.zdoctor.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.zdoctor.stream.Progress;
import dev.zdoctor.support.ReportSchema;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.w3c.dom.Document;

class OutputTest {
  private static final String ODD_NAME = "a\u001b[2J\n::error::x ##[group]<&\u202e";

  @TempDir Path folder;

  private Path exportWithAnOddName() throws IOException {
    Path file = folder.resolve("model.safetensors");
    String escaped = ODD_NAME.chars().mapToObj("\\u%04x"::formatted).collect(Collectors.joining());
    Safetensors.write(file, Map.of(escaped, new Safetensors.Entry("F32", "[0]", "")));
    return file;
  }

  @Test
  void textFromACheckpointStaysText() throws IOException {
    Path file = exportWithAnOddName();
    for (Zdoctor run :
        List.of(Zdoctor.text("check", file), Zdoctor.text("inspect", file, "--tensors"))) {
      assertThat(run.out()).contains("a\\u{1b}[2J\\u{a}").doesNotContain("\u001b", "\u202e");
    }
    assertThat(Zdoctor.json("check", file).finding("empty-tensor").path("tensors").get(0).asText())
        .isEqualTo(ODD_NAME);
  }

  @Test
  void githubGetsOneAnnotationForEachFindingAndNoOtherCommand() throws IOException {
    Zdoctor run =
        Zdoctor.with(Map.of("GITHUB_ACTIONS", "true"), "", "check", exportWithAnOddName());
    assertThat(run.err().lines())
        .allMatch(line -> line.matches("::(error|warning) file=.*,title=zdoctor [a-z-]+::.*"))
        .anyMatch(line -> line.contains("empty-tensor"));
    assertThat(run.out()).doesNotContain("##[").doesNotContainPattern("(?m)^\\s*::");
  }

  @Test
  void junitHasASuiteForEachPath() throws Exception {
    Path report = folder.resolve("reports/junit.xml");
    Zdoctor run =
        Zdoctor.json("check", Samples.path("z3-llama"), exportWithAnOddName(), "--junit", report);
    Document xml = DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(report.toFile());
    assertThat(xml.getElementsByTagName("testsuite").getLength()).isEqualTo(2);
    assertThat(xml.getElementsByTagName("failure").getLength())
        .isEqualTo(run.errors().size())
        .isPositive();
  }

  @Test
  void aMistakeInUsageIsAReportToo() {
    Zdoctor.json("consolidate", "ckpt", "--dtype", "fp8").ends(2, "bad-usage");
    assertThat(Zdoctor.text("chek").err()).contains("Did you mean check?");
    assertThat(Zdoctor.text("check", "ckpt", "--depp").err()).contains("Did you mean --deep?");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{}",
        "{'path':'a','ok':true,'shapes':'some','findings':[],'unchecked':[]}",
        "{'path':'a','ok':true,'shapes':'none','findings':[],'unchecked':[],'new':1}"
      })
  void theSchemaThatEveryReportIsHeldToRejectsOthers(String report) {
    assertThatThrownBy(() -> ReportSchema.validate(report.replace('\'', '"')))
        .isInstanceOf(AssertionError.class);
  }

  @Test
  void quietSaysNothingOfASoundCheckpoint() {
    assertThat(Zdoctor.text("check", Samples.path("z3-llama"), "--quiet"))
        .isEqualTo(new Zdoctor(0, "", ""));
  }

  @ParameterizedTest
  @CsvSource({"5GB, 5000000000", "500MiB, 524288000", "2g, 2000000000", "1.5 kb, 1500", "123, 123"})
  void sizesTakeEverySpelling(String text, long bytes) {
    assertThat(Arguments.bytes(text)).isEqualTo(bytes);
  }

  @Test
  void theProgressBarShowsRateAndTimeLeft() {
    StringWriter err = new StringWriter();
    AtomicLong clock = new AtomicLong();
    Progress progress =
        new ProgressLine(
            new Console(
                InputStream.nullInputStream(),
                new PrintWriter(new StringWriter()),
                new PrintWriter(err),
                Map.of(),
                true,
                true,
                80),
            clock::get);
    progress.begin("Writing", 100_000_000_000L);
    clock.set(25_000_000_000L);
    progress.advance(25_000_000_000L);
    assertThat(err.toString())
        .contains("Writing [######-")
        .endsWith("25% of 100.0 GB, 1.0 GB/s, 1 min 15 s left");
  }

  @Test
  void aSuccessSaysNothingThatHoldsForEveryCheckpoint(@TempDir Path out) {
    assertThat(Zdoctor.text("consolidate", Samples.path("z3-llama"), out).out())
        .contains("Wrote")
        .doesNotContain("resume");
    assertThat(Zdoctor.text("check", out, "--deep").out())
        .contains("OK")
        .doesNotContain("checksums");
    assertThat(Zdoctor.text("inspect", Samples.path("z3-llama")).out())
        .contains("partitioned")
        .doesNotContain("memory");
    assertThat(Zdoctor.text("check", Samples.path("z3-trainer-run")).out())
        .contains("only copy")
        .doesNotContain("Deleting");
    assertThat(Zdoctor.text("estimate", "--params", "7B").out())
        .contains("Each GPU")
        .doesNotContain("OK");
  }
}
