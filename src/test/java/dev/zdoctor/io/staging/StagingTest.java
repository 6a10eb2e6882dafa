package dev.zdoctor.io.staging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.io.Disk;
import dev.zdoctor.support.Samples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StagingTest {
  @TempDir Path folder;

  @Test
  void whatIsNotPublishedLeavesNoTrace() throws IOException {
    try (Staging staging = Staging.in(folder.resolve("new/out"), "", "job", false)) {
      Files.writeString(staging.path("model.safetensors"), "half");
    }
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void aRenameThatFailsPutsTheOldFilesBack() throws IOException {
    Path old = Files.writeString(folder.resolve("model.safetensors"), "old");
    Map<String, String> before = Samples.contents(folder);
    try (Staging staging = Staging.in(folder, "", "job", false)) {
      Files.writeString(staging.path("config.json"), "new");
      assertThatThrownBy(
              () ->
                  staging.publish(List.of("config.json", "model.safetensors"), List.of(old), null))
          .isInstanceOf(Fault.class);
    }
    assertThat(Samples.contents(folder)).isEqualTo(before);
  }

  @Test
  void twoRunsCannotWriteToOneFolder() {
    try (Staging first = Staging.in(folder, "", "job", false)) {
      assertThatThrownBy(() -> Staging.in(folder, "", "job", false))
          .hasMessageContaining("Another zdoctor");
      assertThat(first.path("")).isDirectory();
    }
  }

  @Test
  void aFullDiskIsNamedBeforeAndWhileWriting() {
    assertThatThrownBy(() -> Disk.requireSpace(folder.resolve("out"), Long.MAX_VALUE))
        .isInstanceOfSatisfying(
            Fault.class, fault -> assertThat(fault.finding().code()).isEqualTo(Code.NO_SPACE));
    assertThat(Disk.writeFault(folder, new IOException("No space left on device")).finding().code())
        .isEqualTo(Code.NO_SPACE);
  }
}
