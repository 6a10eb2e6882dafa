package dev.zdoctor.stream;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TuningTest {
  @ParameterizedTest
  @CsvSource({
    "1, 1000, 4",
    "2, 6000, 4",
    "8, 6000, 16",
    "128, 250000, 32",
    "128, 128, 6",
    "128, 8, 1"
  })
  void threadsFollowCoresAndMemory(int cores, long mebibytes, int threads) {
    assertThat(Tuning.forMachine(cores, mebibytes << 20).threads()).isEqualTo(threads);
  }

  @Test
  void aMergeHasTheSameBlocksWithAnyNumberOfThreads() {
    Tuning chosen = Tuning.withThreads(3).forMerging();
    assertThat(chosen.threads()).isEqualTo(3);
    assertThat(chosen.blockBytes()).isEqualTo(Tuning.forThisMachine().forMerging().blockBytes());
  }
}
