package dev.zdoctor.command;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.zdoctor.cli.Console;
import dev.zdoctor.cli.Main;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Zdoctor;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An option takes effect or is refused, and a suggested command carries it on. */
class OptionsTest {
  @TempDir Path folder;

  private static Zdoctor paste(String fix) {
    String command =
        fix.lines().filter(line -> line.startsWith("zdoctor ")).findFirst().orElseThrow();
    return Zdoctor.json(Stream.of(command.split(" ")).skip(1).toArray());
  }

  @ParameterizedTest
  @CsvSource({
    "z3-llama, --adapter=reward",
    "z3-lora, --adapter=reward",
    "z3-lora, --adapter=default --keep-names",
    "z3-lora, --merge-lora --exclude-frozen-parameters",
    "z3-lora-base, --exclude-frozen-parameters",
    "z3-lora-base, --weights=masters",
    "z3-lora-base, --shards=testdata/z3-llama",
    "z3-lora-base/model.safetensors, --tag=global_step2"
  })
  void anOptionThatCannotTakeEffectIsRefused(String sample, String options) {
    Zdoctor.json(
            Stream.concat(
                    Stream.of("consolidate", Samples.path(sample), folder.resolve("out")),
                    Stream.of(options.split(" ")))
                .toArray())
        .ends(2, "bad-usage");
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void aSuggestedCommandKeepsTheOutputAndTheOptions() throws IOException {
    Path checkpoint = Samples.copy("z3-llama", folder.resolve("ckpt"));
    Files.writeString(checkpoint.resolve("latest"), "global_step9");
    Path out = folder.resolve("out");
    Zdoctor refused =
        Zdoctor.json("consolidate", checkpoint, out, "--dtype", "fp16", "--max_shard_size=7kB")
            .ends(1, "missing-tag");
    paste(refused.finding("missing-tag").path("fix").asText()).succeeds();
    assertThat(Safetensors.read(out))
        .isEqualTo(Safetensors.read(Samples.expected("z3-llama-fp16")));
    assertThat(out.resolve("model.safetensors.index.json")).exists();
  }

  @Test
  void fromTakesTheOtherCheckpointsRanksAndNeverItsExportInstead() throws IOException {
    Path donor = Samples.copy("z3-llama-gathered", folder.resolve("donor"));
    Path node = Files.createDirectories(folder.resolve("node/global_step2"));
    String rank = "bf16_zero_pp_rank_1_mp_rank_00_optim_states.pt";
    Files.move(donor.resolve("global_step2").resolve(rank), node.resolve(rank));
    Path model = Files.createDirectory(folder.resolve("model"));
    Zdoctor.json("repair", model, "--from", donor, "--tag", "global_step2").ends(1, "missing-rank");
    Zdoctor.json("repair", model, "--from", donor, "--shards", node, "--dtype", "fp32").succeeds();
    assertThat(Safetensors.read(model))
        .isEqualTo(Safetensors.read(Samples.expected("z3-llama-gathered")));
  }

  @Test
  void aRunFoldersOwnSaveWinsOnlyIfItIsNoOlder() throws IOException {
    Path run = Samples.copy("z3-trainer-run", folder.resolve("run"));
    Samples.copy(run.resolve("checkpoint-2/global_step2"), run.resolve("global_step2"));
    assertThat(Zdoctor.json("inspect", run).succeeds().report().path("step").asInt()).isEqualTo(4);
    assertThat(
            Zdoctor.json("inspect", run, "--tag", "global_step2")
                .succeeds()
                .report()
                .path("step")
                .asInt())
        .isEqualTo(2);
    Samples.delete(run.resolve("global_step2"));
    Files.move(run.resolve("checkpoint-4/global_step4"), run.resolve("final"));
    Samples.delete(run.resolve("checkpoint-4"));
    JsonNode report = Zdoctor.json("inspect", run).succeeds().report();
    assertThat(report.path("step").asInt()).isEqualTo(4);
    assertThat(report.path("newest_checkpoint").asText()).endsWith("checkpoint-2");
  }

  @Test
  void aReportThatCannotBePrintedIsSaidOnStderr() {
    StringWriter err = new StringWriter();
    PrintWriter out = new PrintWriter(new StringWriter());
    out.close();
    Console console =
        new Console(
            InputStream.nullInputStream(), out, new PrintWriter(err), Map.of(), false, false, 0);
    assertThat(Main.run(console, "check", Samples.path("z3-llama").toString())).isEqualTo(2);
    assertThat(err.toString()).contains("full or closed");
  }
}
