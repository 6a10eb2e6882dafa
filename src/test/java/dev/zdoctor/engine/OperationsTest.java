package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.support.EveryEngine;
import dev.zdoctor.tensor.Bfloat16;
import dev.zdoctor.tensor.DType;
import dev.zdoctor.tensor.Float16;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class OperationsTest {
  private static final Operations TWIN = new JavaOperations();
  private static final Operations ENGINE = Engines.startBundled().operations();

  private static ByteBuffer direct(int bytes) {
    return ByteBuffer.allocateDirect(bytes).order(LITTLE_ENDIAN);
  }

  private static ByteBuffer floats(float... values) {
    ByteBuffer bytes = direct(4 * values.length);
    bytes.asFloatBuffer().put(values);
    return bytes;
  }

  private static ByteBuffer everyHalf() {
    ByteBuffer bytes = direct(2 << 16);
    IntStream.range(0, 1 << 16).forEach(bits -> bytes.putShort(2 * bits, (short) bits));
    return bytes;
  }

  private static ByteBuffer cast(Operations operations, DType from, ByteBuffer values, DType to) {
    ByteBuffer target = direct(values.limit() / from.bytes() * to.bytes());
    ByteBuffer output = direct(target.limit() + Operations.SPARE_BYTES);
    operations.convert(
        Batch.of(values),
        List.of(new Operations.Conversion(Operand.Read.allOf(from, values), to, 0)),
        output);
    return target.put(0, output, 0, target.limit());
  }

  private static Scan scan(Operations operations, DType dtype, ByteBuffer values) {
    return operations.scan(Batch.of(values), List.of(Operand.Read.allOf(dtype, values))).get(0);
  }

  private static double distance(Operations operations, float[] left, float[] right) {
    ByteBuffer both = direct(8 * left.length);
    both.asFloatBuffer().put(left).put(right);
    List<Operand> sides =
        IntStream.range(0, 2)
            .<Operand>mapToObj(
                side -> new Operand.Read(DType.F32, List.of(new Operand.Piece(side, left.length))))
            .toList();
    return operations
        .distances(
            new Batch(both, List.of(0, 4 * left.length)),
            List.of(new Operations.Pair(sides.get(0), sides.get(1))))
        .get(0);
  }

  @Test
  void theEngineIsPyTorch() {
    assertThat(ENGINE.description()).isEqualTo("PyTorch 2.7.1 on cpu");
  }

  @Test
  void everyBfloat16WidensExactlyAndComesBack() {
    ByteBuffer wide = cast(ENGINE, DType.BF16, everyHalf(), DType.F32);
    ByteBuffer back = cast(ENGINE, DType.F32, wide, DType.BF16);
    for (int bits = 0; bits < 1 << 16; bits++) {
      assertThat(wide.getInt(4 * bits)).isEqualTo(bits << 16);
      assertThat(back.getChar(2 * bits))
          .isEqualTo((char) (Float.isNaN(wide.getFloat(4 * bits)) ? 0x7fc0 : bits));
    }
  }

  @Test
  void aroundEveryBfloat16MidpointRoundingIsToNearestEven() {
    int[] tails = {0x0001, 0x7fff, 0x8000, 0x8001, 0xffff};
    for (int tail : tails) {
      ByteBuffer values = direct(4 << 16);
      IntStream.range(0, 1 << 16).forEach(bits -> values.putInt(4 * bits, (bits << 16) | tail));
      ByteBuffer rounded = cast(ENGINE, DType.F32, values, DType.BF16);
      for (int bits = 0; bits < 1 << 16; bits++) {
        float value = values.getFloat(4 * bits);
        boolean up = tail > 0x8000 || (tail == 0x8000 && bits % 2 == 1);
        short expected = (short) (Float.isNaN(value) ? 0x7fc0 : up ? bits + 1 : bits);
        assertThat(new short[] {rounded.getShort(2 * bits), Bfloat16.narrow(value)})
            .containsOnly(expected);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"F16", "BF16"})
  void everyHalfGetsTheSameBitsOnEveryEngine(DType from) {
    for (DType to : List.of(DType.F64, DType.F32, DType.F16, DType.BF16)) {
      ByteBuffer expected = cast(TWIN, from, everyHalf(), to);
      EveryEngine.all()
          .forEach(engine -> assertThat(cast(engine, from, everyHalf(), to)).isEqualTo(expected));
    }
  }

  @Test
  void aNanKeepsItsSignAndPayloadInFloat16AndNeitherInBfloat16() {
    ByteBuffer values = direct(4 * 40);
    IntStream.range(0, 40)
        .forEach(index -> values.putInt(4 * index, index % 2 == 0 ? 0xffc00000 : 0x7f812345));
    for (Operations engine : EveryEngine.all()) {
      ByteBuffer halves = cast(engine, DType.F32, values, DType.F16);
      ByteBuffer brains = cast(engine, DType.F32, values, DType.BF16);
      for (int pair = 0; pair < 20; pair++) {
        assertThat(List.of(halves.getInt(4 * pair), brains.getInt(4 * pair)))
            .containsExactly(0x7e09fe00, 0x7fc07fc0);
      }
      assertThat(cast(engine, DType.F32, values, DType.F32)).isEqualTo(values);
    }
  }

  @Test
  void aDistanceKnowsNanAndInfinity() {
    float inf = Float.POSITIVE_INFINITY;
    for (Operations engine : EveryEngine.all()) {
      assertThat(
              distance(
                  engine, new float[] {Float.NaN, inf, 0, 1}, new float[] {Float.NaN, inf, -0f, 3}))
          .isEqualTo(2);
      assertThat(distance(engine, new float[] {Float.NaN, 1}, new float[] {1, 1})).isInfinite();
      assertThat(distance(engine, new float[] {inf}, new float[] {-inf})).isInfinite();
      assertThat(distance(engine, new float[] {3e38f}, new float[] {-3e38f}))
          .isEqualTo(2.0 * 3e38f);
      assertThat(distance(engine, new float[] {0}, new float[] {Float.MIN_VALUE}))
          .isEqualTo(Float.MIN_VALUE);
    }
  }

  @Test
  void theTwinRoundsAroundEveryFloat16MidpointAsTheEngineDoes() {
    ByteBuffer values = direct(0x7c00 * 24);
    for (int bits = 0; bits < 0x7c00; bits++) {
      float middle =
          bits == 0x7bff
              ? 65520
              : (Float16.widen((short) bits) + Float16.widen((short) (bits + 1))) / 2;
      for (float value : new float[] {Math.nextDown(middle), middle, Math.nextUp(middle)}) {
        values.putFloat(value).putFloat(-value);
      }
    }
    assertThat(cast(TWIN, DType.F32, values.flip(), DType.F16))
        .isEqualTo(cast(ENGINE, DType.F32, values, DType.F16));
  }

  @ParameterizedTest
  @EnumSource(names = {"F64", "F32", "F16", "BF16"})
  void theTwinAndTheEngineAgreeOnRandomChunks(DType dtype) {
    Random random = new Random(5);
    List<Operations> engines = EveryEngine.all();
    for (int trial = 0; trial < 60; trial++) {
      float[] numbers = new float[1 + random.nextInt(trial < 30 ? 9 : 9000)];
      for (int index = 0; index < numbers.length; index++) {
        numbers[index] =
            trial % 3 == 0 ? Float.intBitsToFloat(random.nextInt()) : (float) random.nextGaussian();
      }
      ByteBuffer values = cast(TWIN, DType.F32, floats(numbers), dtype);
      ByteBuffer exact = cast(TWIN, dtype, values, DType.F64);
      for (Operations engine : engines) {
        assertThat(scan(engine, dtype, values)).isEqualTo(scan(TWIN, DType.F64, exact));
        for (DType to : List.of(DType.F32, DType.F16, DType.BF16)) {
          assertThat(cast(engine, dtype, values, to)).isEqualTo(cast(TWIN, dtype, values, to));
        }
      }
    }
  }

  @Test
  void aScanCountsWhatIsNotFinite() {
    for (Operations engine : EveryEngine.all()) {
      assertThat(
              scan(
                  engine,
                  DType.F32,
                  floats(1, Float.NaN, -3e5f, Float.NEGATIVE_INFINITY, Float.NaN)))
          .isEqualTo(new Scan(2, 1, 3e5));
      assertThat(scan(engine, DType.F32, floats(0, -0f)).allZero()).isTrue();
      assertThat(scan(engine, DType.F32, floats(0, Float.MIN_VALUE)).allZero()).isFalse();
    }
  }

  @Test
  void float16OverflowsFromTheMidpointPastItsLargestValue() {
    assertThat(new Scan(0, 0, Math.nextDown(65520f)).overflows(DType.F16)).isFalse();
    assertThat(new Scan(0, 0, 65520).overflows(DType.F16)).isTrue();
    assertThat(new Scan(0, 0, Float.MAX_VALUE).overflows(DType.BF16)).isTrue();
  }

  @Test
  void anEnvironmentThatWouldUndoOfflineModeIsRefused() {
    assertThat(DjlSettings.objection(Map.of())).isEmpty();
    assertThat(DjlSettings.objection(Map.of("DJL_OFFLINE", "true"))).isEmpty();
    assertThat(DjlSettings.objection(Map.of("DJL_OFFLINE", ""))).isPresent();
    assertThat(DjlSettings.objection(Map.of("PYTORCH_VERSION", "2.1.0"))).isPresent();
  }
}
