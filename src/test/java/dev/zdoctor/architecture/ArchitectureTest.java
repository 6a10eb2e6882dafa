package dev.zdoctor.architecture;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.architecture.family.ModelType;
import dev.zdoctor.tensor.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ArchitectureTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({
    "full-llama-3-8b.v5, 8030261248, 525336576",
    "full-opt-2.7b.v4, 2651596800, 128696320",
    "full-qwen2.5-0.5b.v5, 494032768, 136134656",
    "full-llava-1.5-7b.v4, 7063427072, 131334144",
    "full-bert-base-uncased.v5, 110106428, 23440896"
  })
  void countsThePublishedParameters(String name, long total, long largest) throws IOException {
    ModelConfig config = Recorded.named(name).config(folder);
    assertThat(ParameterCount.total(config)).hasValue(total);
    assertThat(ParameterCount.largestModule(config)).hasValue(largest);
  }

  @Test
  void countsNothingForAnUnknownType() throws IOException {
    assertThat(ParameterCount.total(Recorded.write(folder, "{\"model_type\": \"novel\"}")))
        .isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"mixtral", "llava", "qwen2_vl", "gpt_neox", "vit-imgcls", "clip_vision_model"})
  void givesEveryNamingTheSameCanonicalNames(String name) throws IOException {
    Recorded recent = Recorded.named(name + ".v5");
    ModelConfig config = recent.config(folder);
    Map<String, Shape> canonical = Recorded.shapes(CanonicalNames.apply(recent.inMemory(), config));
    assertThat(Recorded.shapes(CanonicalNames.apply(recent.onDisk(), config))).isEqualTo(canonical);
    assertThat(Recorded.shapes(CanonicalNames.apply(Recorded.named(name + ".v4").onDisk(), config)))
        .isEqualTo(canonical);
  }

  @Test
  void hasARecordedCaseForEveryType() {
    assertThat(Recorded.all().stream().map(one -> one.json().at("/config/model_type").asText()))
        .containsAll(ids());
  }

  @Test
  void listsEveryTypeInTheDocs() throws IOException {
    String page = Files.readString(Path.of("docs/families.md"));
    String table =
        page.substring(page.indexOf("| Kind |"), page.indexOf("\n\n", page.indexOf("| Kind |")));
    assertThat(Pattern.compile("`([^`]+)`").matcher(table).results().map(found -> found.group(1)))
        .containsExactlyInAnyOrderElementsOf(ids());
  }

  private static List<String> ids() {
    return Arrays.stream(ModelType.values()).map(ModelType::id).toList();
  }
}
