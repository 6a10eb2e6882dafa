package dev.zdoctor.write;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.zdoctor.format.Envelope;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.OutputTensor;
import dev.zdoctor.tensor.Recipe;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Tensor;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PartTest {

  @Test
  void sharesAreDisjointCompleteAndBalanced() {
    Random random = new Random(7);
    for (int trial = 0; trial < 100; trial++) {
      List<OutputTensor> outputs =
          IntStream.range(0, 1 + random.nextInt(60))
              .mapToObj(
                  index ->
                      OutputTensor.unchanged(
                          new Tensor(
                              "t" + index,
                              DType.U8,
                              Shape.of(random.nextInt(100)),
                              Tensor.Role.TRAINED,
                              new Recipe.Placeholder())))
              .toList();
      List<FilePlan.PlannedFile> shards =
          FilePlan.of("model.safetensors", outputs, Envelope.NONE, 100).shards();
      int count = 1 + random.nextInt(12);
      List<List<FilePlan.PlannedFile>> shares =
          IntStream.rangeClosed(1, count)
              .mapToObj(number -> new Part(number, count).share(shards))
              .toList();
      assertThat(shares.stream().flatMap(List::stream).map(FilePlan.PlannedFile::name))
          .containsExactlyInAnyOrderElementsOf(
              shards.stream().map(FilePlan.PlannedFile::name).toList());
      List<Long> loads =
          shares.stream()
              .map(share -> share.stream().mapToLong(FilePlan.PlannedFile::bytes).sum())
              .toList();
      assertThat(Collections.max(loads) - Collections.min(loads))
          .isLessThanOrEqualTo(100 + shards.size());
    }
  }

  @Test
  void shardsAreAsFewAndAsEvenAsTheLimitAllows() {
    List<OutputTensor> outputs =
        Stream.of(10, 10, 10, 10, 10, 10, 70)
            .map(
                size ->
                    OutputTensor.unchanged(
                        Tensor.placeholder("t", DType.U8, Shape.of(size), Tensor.Role.TRAINED)))
            .toList();
    assertThat(FilePlan.of("model.safetensors", outputs, Envelope.NONE, 50).shards())
        .extracting(FilePlan.PlannedFile::bytes)
        .containsExactly(30L, 30L, 70L);
  }

  private static Part slurm(String variables) {
    return Part.parse(
        "slurm",
        Pattern.compile(" ")
            .splitAsStream(variables)
            .collect(
                Collectors.toMap(
                    pair -> "SLURM_" + pair.replaceAll("=.*", ""),
                    pair -> pair.replaceAll(".*=", ""))));
  }

  @ParameterizedTest
  @CsvSource({
    "PROCID=2 NTASKS=8, 3/8",
    "PROCID=2 NTASKS=8 STEP_NUM_TASKS=4, 3/4",
    "ARRAY_TASK_ID=0 ARRAY_TASK_MIN=0 ARRAY_TASK_MAX=3 ARRAY_TASK_COUNT=4 PROCID=0 NTASKS=2, 1/4",
    "ARRAY_TASK_ID=14 ARRAY_TASK_MIN=10 ARRAY_TASK_MAX=16 ARRAY_TASK_STEP=2 ARRAY_TASK_COUNT=4,"
        + " 3/4",
    "ARRAY_TASK_ID=2 ARRAY_TASK_MIN=1 ARRAY_TASK_MAX=3 ARRAY_TASK_COUNT=3 PROCID=1"
        + " STEP_NUM_TASKS=2, 4/6"
  })
  void slurmGivesThePart(String variables, String part) {
    assertThat(slurm(variables)).hasToString(part);
  }

  @ParameterizedTest
  @CsvSource({
    "JOB_ID=1, neither",
    "PROCID=0 NTASKS=8 SUBMIT_DIR=x, with srun",
    "ARRAY_TASK_ID=3 ARRAY_TASK_MIN=1 ARRAY_TASK_MAX=7 ARRAY_TASK_COUNT=3, gaps"
  })
  void aJobThatCouldNeverFinishIsRefused(String variables, String words) {
    assertThatThrownBy(() -> slurm(variables)).hasMessageContaining(words);
  }

  @ParameterizedTest
  @ValueSource(strings = {"0/4", "5/4", "1/0", "1", "a/b"})
  void partsCountFromOne(String text) {
    assertThatThrownBy(() -> Part.parse(text, Map.of()))
        .isInstanceOf(IllegalArgumentException.class);
  }
}
