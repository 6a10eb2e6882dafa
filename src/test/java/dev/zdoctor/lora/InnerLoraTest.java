package dev.zdoctor.lora;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InnerLoraTest {
  @TempDir Path folder;
  private Path sample;
  private Path checkpoint;
  private Path config;

  @BeforeEach
  void copyASample() {
    sample = Samples.copy("verdicts/lora-inside-model", folder.resolve("sample"));
    checkpoint = sample.resolve("ckpt");
    config = sample.resolve("lora/adapter_config.json");
  }

  @Test
  void theAdaptersConfigMayLieBesideTheModel() throws IOException {
    Files.copy(config, checkpoint.resolve("adapter_config.json"));
    Path out = folder.resolve("out");
    Zdoctor.json("consolidate", checkpoint, out, "--merge-lora").succeeds();
    assertThat(Safetensors.read(out))
        .containsOnlyKeys(Safetensors.read(sample.resolve("expected.safetensors")).keySet());
    JsonNode merged = Zdoctor.parse(Files.readString(out.resolve("config.json")));
    assertThat(merged.path("use_llm_lora").asInt(-1)).isZero();
    assertThat(merged.has("vocab_size")).isFalse();
  }

  @Test
  void aPartNeverGetsTheWholeModelsConfigOrPlace() {
    Path out = folder.resolve("out");
    Zdoctor.json(
            "consolidate",
            checkpoint,
            out,
            "--merge-lora",
            "--config",
            config,
            "--submodule",
            "language_model")
        .succeeds();
    assertThat(out.resolve("config.json")).doesNotExist();
    Zdoctor.json("repair", checkpoint, "--config", config, "--submodule", "language_model")
        .ends(2, "bad-usage");
  }

  @Test
  void withoutAFieldThatTurnsItOffTheMergeIsRefused() throws IOException {
    Samples.replace(checkpoint.resolve("config.json"), "use_llm_lora", "adapt");
    Zdoctor.json(
            "consolidate", checkpoint, folder.resolve("out"), "--merge-lora", "--config", config)
        .ends(2, "unsupported-layout");
  }
}
