package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import ai.djl.ndarray.NDScope;
import ai.djl.pytorch.engine.PtNDArray;
import ai.djl.pytorch.jni.JniUtils;
import dev.zdoctor.tensor.DType;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Scans, converts and compares the operands of one batch. A first pass takes one number from each,
 * which settles all but those with a NaN or an infinity. Only they are looked at again.
 */
record TorchBatch(TorchEvaluator evaluator) {
  private static final ThreadLocal<ByteBuffer> NUMBERS =
      ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(Operations.SPARE_BYTES));

  List<Scan> scan(List<Operand> operands) {
    double[] bounds =
        measure(
            operands.size(),
            index ->
                bound(
                    evaluator.evaluate(operands.get(index)),
                    operands.get(index).dtype(),
                    operands.get(index).count()));
    return IntStream.range(0, bounds.length)
        .mapToObj(index -> scan(operands.get(index), bounds[index]))
        .toList();
  }

  List<Scan> convert(List<Operations.Conversion> conversions, ByteBuffer output) {
    double[] bounds =
        isShared() ? writeInPlace(conversions, output) : writeAndDownload(conversions, output);
    List<Scan> scans = new ArrayList<>();
    for (Operations.Conversion conversion : conversions) {
      Scan scan = scan(conversion.values(), bounds[scans.size()]);
      if (scan.notANumber() > 0) {
        NanBits.settle(evaluator.batch(), conversion, output);
      }
      scans.add(scan);
    }
    return scans;
  }

  List<Double> distances(List<Operations.Pair> pairs) {
    double[] distances =
        measure(
            pairs.size(),
            index -> {
              Operations.Pair pair = pairs.get(index);
              return largest(
                  JniUtils.sub(
                      evaluator.in(pair.common(), pair.left()),
                      evaluator.in(pair.common(), pair.right())));
            });
    return IntStream.range(0, distances.length)
        .mapToObj(
            index ->
                Double.isFinite(distances[index])
                    ? distances[index]
                    : carefulDistance(pairs.get(index)))
        .toList();
  }

  private double[] writeInPlace(List<Operations.Conversion> conversions, ByteBuffer output) {
    double[] bounds = new double[conversions.size()];
    evaluator
        .memory()
        .fill(
            output,
            place ->
                System.arraycopy(
                    measure(bounds.length, index -> write(conversions.get(index), place, 0)),
                    0,
                    bounds,
                    0,
                    bounds.length));
    return bounds;
  }

  /** The numbers come down with the values, behind the last of them. */
  private double[] writeAndDownload(List<Operations.Conversion> conversions, ByteBuffer output) {
    int first = conversions.get(0).start();
    // The device's run starts where every place in it is as aligned as in the output.
    int origin = first & -Double.BYTES;
    int numbersAt =
        (conversions.get(conversions.size() - 1).end() - origin + Double.BYTES - 1) & -Double.BYTES;
    ByteBuffer run = output.slice(origin, numbersAt + conversions.size() * Double.BYTES);
    byte[] before = new byte[first - origin];
    run.get(0, before);
    double[] bounds =
        measure(
            run,
            numbersAt,
            conversions.size(),
            (index, place) -> write(conversions.get(index), place, origin));
    run.put(0, before);
    return bounds;
  }

  /** Returns the values' bound. */
  private PtNDArray write(Operations.Conversion conversion, TorchMemory.Region place, int origin) {
    DType from = conversion.values().dtype();
    DType to = conversion.to();
    int count = conversion.values().count();
    PtNDArray values = evaluator.evaluate(conversion.values());
    PtNDArray target = place.vector(to, conversion.start() - origin, count);
    if (to.holds(from)) {
      evaluator.shim().copy(target, values);
      return bound(target, to, count);
    }
    PtNDArray floats = evaluator.cast(values, from, DType.F32, count);
    evaluator.shim().copy(target, floats);
    return from == DType.F64 ? bound(values, from, count) : bound(floats, DType.F32, count);
  }

  /**
   * A number that passes on NaN and infinity. On a device it is the largest magnitude. On the host
   * it is the sum of squares, which takes a third of the time, and where a second look is cheap.
   */
  private PtNDArray bound(PtNDArray values, DType dtype, int count) {
    if (!isShared()) {
      return largest(values);
    }
    PtNDArray wide = dtype == DType.F64 ? values : evaluator.cast(values, dtype, DType.F32, count);
    return JniUtils.matmul(wide, wide);
  }

  private Scan scan(Operand operand, double bound) {
    // The norm is at least any magnitude. The margin covers its rounding.
    if (isShared() && bound > 0 && Math.sqrt(bound) < Scan.MODEST / 2) {
      return new Scan(0, 0, Scan.MODEST);
    }
    double largest =
        isShared() ? measure(1, unused -> largest(evaluator.evaluate(operand)))[0] : bound;
    if (Double.isFinite(largest)) {
      return new Scan(0, 0, largest);
    }
    double[] numbers =
        measure(
            3,
            index -> {
              PtNDArray values = evaluator.evaluate(operand);
              PtNDArray notANumber = JniUtils.isNaN(values);
              PtNDArray infinite = JniUtils.isInf(values);
              return index < 2
                  ? JniUtils.sum(index == 0 ? notANumber : infinite)
                  : largestBut(JniUtils.logicalOr(notANumber, infinite), values);
            });
    return new Scan((long) numbers[0], (long) numbers[1], numbers[2]);
  }

  /** In fp64, since a difference of finite values may overflow. */
  private double carefulDistance(Operations.Pair pair) {
    double distance =
        measure(
            1,
            unused -> {
              PtNDArray left = evaluator.in(DType.F64, pair.left());
              PtNDArray right = evaluator.in(DType.F64, pair.right());
              PtNDArray same =
                  JniUtils.logicalOr(
                      JniUtils.eq(left, right),
                      JniUtils.logicalAnd(JniUtils.isNaN(left), JniUtils.isNaN(right)));
              return largestBut(same, JniUtils.sub(left, right));
            })[0];
    return Double.isNaN(distance) ? Double.POSITIVE_INFINITY : pair.rounded(distance);
  }

  private static PtNDArray largest(PtNDArray values) {
    return JniUtils.max(JniUtils.abs(values));
  }

  private static PtNDArray largestBut(PtNDArray leftOut, PtNDArray values) {
    // Where a value is left out, the negated mask is false, which stands for zero.
    return largest(JniUtils.where(leftOut, JniUtils.logicalNot(leftOut), values));
  }

  private double[] measure(int count, IntFunction<PtNDArray> number) {
    return measure(
        NUMBERS.get().slice(0, count * Double.BYTES),
        0,
        count,
        (index, place) -> number.apply(index));
  }

  /** Computes numbers into the target, and frees what each needed before the next. */
  private double[] measure(
      ByteBuffer target,
      int start,
      int count,
      BiFunction<Integer, TorchMemory.Region, PtNDArray> number) {
    evaluator
        .memory()
        .fill(
            target,
            place -> {
              for (int index = 0; index < count; index++) {
                try (NDScope scope = new NDScope()) {
                  scope.suppressNotUsedWarning();
                  evaluator
                      .shim()
                      .copy(
                          place.vector(DType.F64, start + index * Double.BYTES, 1),
                          number.apply(index, place));
                }
              }
            });
    double[] numbers = new double[count];
    target.slice(start, count * Double.BYTES).order(LITTLE_ENDIAN).asDoubleBuffer().get(numbers);
    return numbers;
  }

  private boolean isShared() {
    return evaluator.memory() instanceof TorchMemory.Shared;
  }
}
