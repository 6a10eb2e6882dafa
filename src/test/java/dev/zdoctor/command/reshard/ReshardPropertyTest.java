package dev.zdoctor.command.reshard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.checkpoint.Selection;
import dev.zdoctor.engine.Processor;
import dev.zdoctor.finding.Finding;
import dev.zdoctor.finding.Words;
import dev.zdoctor.format.Sink;
import dev.zdoctor.stream.Host;
import dev.zdoctor.stream.Progress;
import dev.zdoctor.stream.Tuning;
import dev.zdoctor.support.Samples;
import dev.zdoctor.support.Shards;
import dev.zdoctor.support.Stage3Save;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.write.Part;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class ReshardPropertyTest {
  @Property(tries = 40, seed = "1")
  void thereAndBackRestoresEveryValue(
      @ForAll @IntRange(min = 1, max = 9) int ranks,
      @ForAll @IntRange(min = 1, max = 17) int other,
      @ForAll @Size(min = 1, max = 3)
          List<@Size(min = 1, max = 6) List<@IntRange(min = 1, max = 9_000) Integer>> sizes,
      @ForAll @IntRange(min = 1, max = 5_000) int subGroupSize,
      @ForAll @IntRange(min = 1, max = 4) int threads)
      throws IOException {
    Random random = new Random(6);
    Map<String, String> expected = new HashMap<>();
    List<Map<String, Shape>> groups = new ArrayList<>();
    for (List<Integer> group : sizes) {
      groups.add(new LinkedHashMap<>());
      for (int size : group) {
        String name = "p" + expected.size();
        groups.get(groups.size() - 1).put(name, Shape.of(size));
        for (String key : List.of("", "exp_avg ", "exp_avg_sq ")) {
          ByteBuffer floats =
              ByteBuffer.allocate(size * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
          random.doubles(size).forEach(value -> floats.putFloat((float) value));
          expected.put(key + name, HexFormat.of().formatHex(floats.array()));
        }
      }
    }
    Path folder = Files.createTempDirectory("reshard");
    try {
      Path saved = folder.resolve("saved");
      new Stage3Save(
              groups,
              ranks,
              (name, start, end, out) ->
                  out.write(
                      HexFormat.of().parseHex(expected.get(name), (int) start * 8, (int) end * 8)))
          .andMoments()
          .writeTo(saved);
      Host host =
          new Host(
              Map.of(),
              Progress.NONE,
              new Tuning(threads, Sink.ALIGNMENT, 4096),
              Processor.CPU,
              null);
      Path there = reshard(host, saved, other, subGroupSize);
      assertThat(Shards.values(there)).isEqualTo(expected);
      Path back = reshard(host, there, ranks, 1_000_000_000);
      assertThat(Shards.values(back)).isEqualTo(expected);
      assertThat(Shards.layout(back)).isEqualTo(Shards.layout(saved));
    } finally {
      Samples.delete(folder);
    }
  }

  private static Path reshard(Host host, Path checkpoint, int ranks, int subGroupSize)
      throws IOException {
    Path config =
        Files.writeString(
            checkpoint.resolveSibling("ds.json"),
            "{\"zero_optimization\": {\"stage\": 3, \"sub_group_size\": " + subGroupSize + "}}");
    Path out = checkpoint.resolveSibling(Words.name(checkpoint) + "-cut");
    assertThat(
            new Reshard(host, Selection.DEFAULT, ranks, config, false, Part.WHOLE, null, false)
                .run(checkpoint, out)
                .findings())
        .noneMatch(Finding::isError);
    return out;
  }
}
