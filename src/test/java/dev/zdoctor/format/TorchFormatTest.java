package dev.zdoctor.format;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.benchmark.MakeCheckpoint;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.ZipInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TorchFormatTest {
  @TempDir Path folder;

  @Test
  void everyDtypeComesBackFromABinFile() {
    Path file = folder.resolve("weights.pt");
    Zdoctor.json("consolidate", Samples.expected("torch"), file).succeeds();
    Zdoctor.json("consolidate", file, folder.resolve("back.safetensors")).succeeds();
    Zdoctor.json("consolidate", Samples.expected("torch"), folder.resolve("direct.safetensors"))
        .succeeds();
    assertThat(Safetensors.read(folder.resolve("back.safetensors")))
        .isEqualTo(Safetensors.read(folder.resolve("direct.safetensors")))
        .containsKeys("float8_e5m2", "uint16", "none");
  }

  @Test
  void theJdkReadsTheArchiveAndItsChecksumsHold() throws IOException {
    MakeCheckpoint.main(new String[] {folder.toString(), "masters", "256", "1", "3"});
    Zdoctor.json(
            "consolidate", folder, "--format", "bin", "--dtype", "bf16", "--max-shard-size", "20MB")
        .succeeds();
    assertThat(folder.resolve("consolidated/pytorch_model.bin.index.json")).exists();
    Path shard = folder.resolve("consolidated/pytorch_model-00001-of-00002.bin");
    try (ZipInputStream zip = new ZipInputStream(Files.newInputStream(shard))) {
      long bytes = 0;
      while (zip.getNextEntry() != null) {
        bytes += zip.transferTo(OutputStream.nullOutputStream());
      }
      assertThat(bytes).isGreaterThan(16_000_000);
    }
    assertThat(WeightsFile.read(shard).storages())
        .allMatch(storage -> storage.offset() % 64 == 0 && storage.hasCrc());
    Zdoctor.json("diff", folder, folder.resolve("consolidated")).succeeds();
  }

  @Test
  void aStaleFileThatWouldHideTheResultIsRefused() {
    Path checkpoint = Samples.copy("z3-llama-gathered", folder.resolve("ckpt"));
    assertThat(
            Zdoctor.json("consolidate", checkpoint, checkpoint.resolve("pytorch_model.bin"))
                .ends(2, "output-exists")
                .out())
        .contains("would hide");
    Zdoctor.json("consolidate", checkpoint, folder.resolve("x.bin"), "--format", "safetensors")
        .ends(2, "bad-usage");
  }
}
