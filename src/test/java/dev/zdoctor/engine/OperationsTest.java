package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.zdoctor.model.DType;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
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
    operations.cast(from, values, to, target);
    return target;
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

  @Test
  void theTwinWidensEveryFloat16AsTheEngineDoes() {
    assertSameValues(
        DType.F32,
        cast(TWIN, DType.F16, everyHalf(), DType.F32),
        cast(ENGINE, DType.F16, everyHalf(), DType.F32));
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
    for (int trial = 0; trial < 60; trial++) {
      float[] numbers = new float[1 + random.nextInt(trial < 30 ? 9 : 9000)];
      for (int index = 0; index < numbers.length; index++) {
        numbers[index] =
            trial % 3 == 0 ? Float.intBitsToFloat(random.nextInt()) : (float) random.nextGaussian();
      }
      ByteBuffer values = cast(TWIN, DType.F32, floats(numbers), dtype);
      ByteBuffer exact = cast(TWIN, dtype, values, DType.F64);
      assertThat(List.of(ENGINE.scan(dtype, values), TWIN.scan(dtype, values)))
          .containsOnly(TWIN.scan(DType.F64, exact));
      for (DType to : List.of(DType.F32, DType.F16)) {
        assertSameValues(to, cast(TWIN, dtype, values, to), cast(ENGINE, dtype, values, to));
      }
      ByteBuffer zeros = direct(values.limit());
      assertThat(ENGINE.largestDifference(dtype, values, zeros))
          .isEqualTo(TWIN.largestDifference(dtype, values, zeros));
    }
  }

  @Test
  void aScanCountsWhatIsNotFinite() {
    assertThat(
            ENGINE.scan(DType.F32, floats(1, Float.NaN, -3e5f, Float.NEGATIVE_INFINITY, Float.NaN)))
        .isEqualTo(new Scan(2, 1, 3e5));
    assertThat(ENGINE.scan(DType.F32, floats(0, -0f)).allZero()).isTrue();
    assertThat(ENGINE.scan(DType.F32, floats(0, Float.MIN_VALUE)).allZero()).isFalse();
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

  /** Bit for bit, but for the payload of a NaN, which PyTorch's own code paths do not agree on. */
  private static void assertSameValues(DType dtype, ByteBuffer first, ByteBuffer second) {
    FloatBuffer one = cast(TWIN, dtype, first, DType.F32).asFloatBuffer();
    FloatBuffer other = cast(TWIN, dtype, second, DType.F32).asFloatBuffer();
    assertThat(
            IntStream.range(0, one.limit())
                .filter(index -> Float.compare(one.get(index), other.get(index)) != 0))
        .isEmpty();
  }
}
