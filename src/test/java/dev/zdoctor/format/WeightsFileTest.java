package dev.zdoctor.format;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.zdoctor.finding.Fault;
import dev.zdoctor.support.MemoryReader;
import dev.zdoctor.support.Safetensors;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.TorchSave;
import dev.zdoctor.tensor.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WeightsFileTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "torch/protocol-2.pt",
        "torch/protocol-5.pt",
        "torch/legacy.pt",
        "expected/torch.safetensors"
      })
  void everyDtypeAndViewReadsAsPyTorchHeldIt(String name) throws IOException {
    MemoryReader reader = MemoryReader.of(Samples.path(name));
    assertThat(
            WeightsFile.read(Samples.path(name)).tensors().stream()
                .collect(
                    Collectors.toMap(
                        Tensor::name,
                        tensor ->
                            new Safetensors.Entry(
                                tensor.dtype().name(),
                                tensor.shape().toString().replace(" ", ""),
                                HexFormat.of().formatHex(reader.all(tensor))))))
        .isEqualTo(Safetensors.read(Samples.expected("torch")));
  }

  @Test
  void bigEndianStoragesAreTurnedAround() throws IOException {
    Path file = folder.resolve("big.bin");
    TorchSave.write(
        file,
        Map.of(
            "x",
            new TorchSave.Vector(
                "IntStorage", 2, out -> out.write(new byte[] {1, 2, 3, 4, 5, 6, 7, 8}))),
        Map.of("byteorder", "big"));
    assertThat(MemoryReader.of(file).all(WeightsFile.read(file).tensors().get(0)))
        .containsExactly(4, 3, 2, 1, 8, 7, 6, 5);
  }

  @Test
  void aStorageOfAnotherSizeThanThePickleSaysIsRefused() throws IOException {
    Path file = folder.resolve("short.bin");
    TorchSave.write(
        file,
        Map.of("x", new TorchSave.Vector("IntStorage", 3, out -> out.write(new byte[8]))),
        Map.of());
    assertThatThrownBy(() -> WeightsFile.read(file))
        .hasMessageContainingAll("short.bin", "8 bytes", "12");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "{'a':{'dtype':'F32','shape':[1],'data_offsets':[0,4]}}|3|cut short",
        "{'a':{'dtype':'F32','shape':[1],'data_offsets':[0,4]}}|5|too long",
        "{'a':{'dtype':'F32','shape':[2],'data_offsets':[0,4]}}|4|do not fit",
        "{'a':{'dtype':'F32','shape':[1],'data_offsets':[4,8]}}|8|gap",
        "{'a':{'dtype':'F33','shape':[1],'data_offsets':[0,4]}}|4|unknown dtype",
        "{'a':{'dtype':'F32','shape':[-1],'data_offsets':[0,4]}}|4|impossible",
        "{'a':{'dtype':'F32','shape':[4294967296,4294967296],'data_offsets':[0,0]}}|0|impossible",
        "{'a':{'dtype':'F32'|0|not valid JSON"
      })
  void aBadSafetensorsHeaderNamesItsFault(String header, int dataBytes, String words)
      throws IOException {
    Path file =
        Files.write(
            folder.resolve("bad.safetensors"),
            ByteBuffer.allocate(8 + header.length() + dataBytes)
                .order(LITTLE_ENDIAN)
                .putLong(header.length())
                .put(header.replace('\'', '"').getBytes(UTF_8))
                .array());
    assertThatThrownBy(() -> WeightsFile.read(file))
        .isInstanceOf(Fault.class)
        .hasMessageContainingAll("bad.safetensors", words);
  }

  @ParameterizedTest
  @CsvSource({
    "'', is empty",
    "version https://git-lfs.github.com/spec/v1, Git LFS",
    "<!DOCTYPE html>, web page",
    "PK, cut short"
  })
  void whatAFailedCopyLeavesIsNamed(String content, String words) throws IOException {
    Path file = Files.writeString(folder.resolve("pytorch_model.bin"), content);
    assertThatThrownBy(() -> WeightsFile.read(file))
        .isInstanceOf(Fault.class)
        .hasMessageContaining(words);
  }
}
