package dev.zdoctor.architecture;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.tensor.DType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ModelConfigTest {
  @TempDir Path folder;

  @Test
  void readsWhatWindowsEditorsWrite() throws IOException {
    String text = "{\r\n\"model_type\": \"llama\"}";
    for (byte[] bytes : List.of(("\uFEFF" + text).getBytes(UTF_8), text.getBytes(UTF_16))) {
      assertThat(ModelConfig.read(Files.write(folder.resolve("config.json"), bytes)).modelType())
          .contains("llama");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "[]",
        "null",
        "{\"a\": 1} x",
        "{\"a\": 1}{}",
        "{\"a\": [1,",
        "{\"a\": True}",
        "{\"a\": 1,}"
      })
  void refusesAnythingButOneObject(String text) {
    Finding finding =
        catchThrowableOfType(Fault.class, () -> Recorded.write(folder, "\n\n" + text)).finding();
    assertThat(finding.code()).isEqualTo(Code.BAD_CONFIG);
    assertThat(finding.message())
        .contains("config.json", "line 3")
        .doesNotContain("Source", "Feature");
  }

  @Test
  void refusesAHugeOrBottomlessFile() {
    assertThat(
            catchThrowableOfType(Fault.class, () -> Recorded.write(folder, " ".repeat(17_000_000)))
                .finding()
                .code())
        .isEqualTo(Code.LIMIT_EXCEEDED);
    assertThat(
            catchThrowableOfType(
                    Fault.class, () -> Recorded.write(folder, "{\"a\":" + "[".repeat(100_000)))
                .finding()
                .code())
        .isEqualTo(Code.BAD_CONFIG);
  }

  @Test
  void prefersTheNewerDtypeKey() throws IOException {
    assertThat(
            Recorded.write(folder, "{\"torch_dtype\": \"float16\", \"dtype\": \"bfloat16\"}")
                .dtype())
        .contains(DType.BF16);
    assertThat(Recorded.write(folder, "{\"torch_dtype\": \"float16\", \"dtype\": null}").dtype())
        .contains(DType.F16);
  }

  @Test
  void changesNothingButTheDtypes() throws IOException {
    String config =
        """
        {"z":123456789012345678901234567890,"eps":1e-05,"one":1.0,"limits":[NaN,-Infinity,null,true],\
        "boxed":{"__float__":"Infinity"},"name":"\\u00E9\\uD800","dtype":"%1$s",\
        "text_config":{"torch_dtype":"%1$s","inner":{"dtype":"%1$s"}},"cache":{"dtype":"int8"},\
        "quantization_config":{"dtype":"float16"}}\
        """;
    assertThat(retyped(config.formatted("bfloat16"))).isEqualTo(config.formatted("float32"));
  }

  @Test
  void addsADtypeAndDropsThePointerToAnotherFile() throws IOException {
    assertThat(retyped("{\"transformers_weights\": \"old.safetensors\", \"a\": {}}"))
        .isEqualTo("{\"a\":{},\"torch_dtype\":\"float32\"}");
  }

  private String retyped(String config) throws IOException {
    return new String(Recorded.write(folder, config).withDtype(DType.F32), UTF_8)
        .replaceAll("\\s", "");
  }
}
