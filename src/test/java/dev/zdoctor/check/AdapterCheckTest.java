package dev.zdoctor.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.finding.Words;
import dev.zdoctor.io.Disk;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Stage3Save;
import dev.zdoctor.support.Zdoctor;
import dev.zdoctor.tensor.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AdapterCheckTest {
  @TempDir Path folder;

  @Test
  void aNamedAdapterWithAConfigAndNoWeightsIsFound() throws IOException {
    Path checkpoint = Samples.copy("verdicts/second-adapter-empty/ckpt", folder.resolve("ckpt"));
    Path second =
        Disk.filesBelow(checkpoint).stream()
            .filter(
                file ->
                    file.getNameCount() > checkpoint.getNameCount() + 1
                        && Words.name(file).startsWith("adapter_model"))
            .findFirst()
            .orElseThrow();
    Files.delete(second);
    assertThat(Zdoctor.json("check", checkpoint).ends(1, "missing-file").out())
        .contains("though the shards hold that adapter");
    Zdoctor.json("repair", checkpoint).succeeds();
    Zdoctor.json("check", checkpoint, "--deep").succeeds();
  }

  @Test
  void shardsOfAnotherMethodAreNamed() throws IOException {
    Path checkpoint = folder.resolve("ckpt");
    new Stage3Save(
            List.of(Map.of("base_model.model.q_proj.ia3_l.default", Shape.of(4, 1))),
            2,
            (name, start, end, out) -> out.write(new byte[(int) (end - start) * Float.BYTES]))
        .writeTo(checkpoint);
    Files.writeString(checkpoint.resolve("adapter_config.json"), "{\"peft_type\": \"IA3\"}");
    assertThat(Zdoctor.json("consolidate", checkpoint).ends(2, "unsupported-layout").out())
        .contains("IA3", "--keep-names");
  }

  @Test
  void anAdapterWithoutAUsableConfigIsNotPassed() throws IOException {
    Path checkpoint = Samples.copy("z3-lora", folder.resolve("ckpt"));
    Files.writeString(checkpoint.resolve("adapter_config.json"), "{");
    assertThat(Zdoctor.json("check", checkpoint).errors()).contains("bad-config");
  }
}
