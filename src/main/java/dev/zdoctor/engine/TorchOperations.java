package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import ai.djl.Device;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import dev.zdoctor.model.DType;
import java.nio.ByteBuffer;
import java.util.Map;

/** Chunk operations on DJL's PyTorch engine. The code is the same for every device. */
final class TorchOperations implements Operations {
  /** Any other dtype, bf16 among them, would abort the JVM inside DJL's JNI layer. */
  private static final Map<DType, DataType> TYPES =
      Map.of(DType.F64, DataType.FLOAT64, DType.F32, DataType.FLOAT32, DType.F16, DataType.FLOAT16);

  private final JavaOperations twin = new JavaOperations();
  private final NDManager host;
  private final Device device;
  private final String description;

  /** Loads libtorch. Only {@link Engines} may call this, once DJL is offline. */
  TorchOperations(Processor processor) {
    Engine engine = Engine.getEngine("PyTorch");
    if (processor.cuda() && !engine.hasCapability("CUDA")) {
      throw new IllegalStateException("this libtorch sees no CUDA device");
    }
    host = engine.newBaseManager(Device.cpu());
    device = processor.cuda() ? Device.gpu(processor.index()) : Device.cpu();
    description = "PyTorch " + engine.getVersion() + " on " + processor;
  }

  @Override
  public String description() {
    return description;
  }

  @Override
  public Scan scan(DType dtype, ByteBuffer values) {
    if (!TYPES.containsKey(dtype)) {
      return twin.scan(dtype, values);
    }
    try (NDManager chunk = host.newSubManager()) {
      double largest = largestMagnitude(onDevice(chunk, dtype, values));
      // min and max pass on NaN and infinity, so only a bad chunk needs counting.
      return Double.isFinite(largest) ? new Scan(0, 0, largest) : twin.scan(dtype, values);
    }
  }

  @Override
  public void cast(DType from, ByteBuffer values, DType to, ByteBuffer target) {
    if (!TYPES.containsKey(from) || !TYPES.containsKey(to)) {
      twin.cast(from, values, to, target);
      return;
    }
    try (NDManager chunk = host.newSubManager()) {
      store(onDevice(chunk, from, values).toType(TYPES.get(to), false), wrap(chunk, to, target));
    }
  }

  @Override
  public double largestDifference(DType dtype, ByteBuffer first, ByteBuffer second) {
    if (!TYPES.containsKey(dtype)) {
      return twin.largestDifference(dtype, first, second);
    }
    try (NDManager chunk = host.newSubManager()) {
      NDArray left = onDevice(chunk, dtype, first).toType(DataType.FLOAT64, false);
      NDArray right = onDevice(chunk, dtype, second).toType(DataType.FLOAT64, false);
      double largest = largestMagnitude(left.sub(right));
      return Double.isFinite(largest) ? largest : twin.largestDifference(dtype, first, second);
    }
  }

  @Override
  public void addProduct(
      ByteBuffer block, ByteBuffer left, ByteBuffer right, int rank, float scale) {
    try (NDManager chunk = host.newSubManager()) {
      NDArray product =
          onDevice(chunk, DType.F32, left)
              .reshape(-1, rank)
              .matMul(onDevice(chunk, DType.F32, right).reshape(rank, -1));
      store(
          product.muli(scale).reshape(-1).addi(onDevice(chunk, DType.F32, block)),
          wrap(chunk, DType.F32, block));
    }
  }

  /** Of DJL's ways to copy, only this one writes into the wrapped buffer. */
  private static void store(NDArray values, NDArray target) {
    target.set(new NDIndex().addSliceDim(0, target.size()), values.toDevice(Device.cpu(), false));
  }

  private static double largestMagnitude(NDArray values) {
    return Math.max(Math.abs(scalar(values.min())), Math.abs(scalar(values.max())));
  }

  private static double scalar(NDArray value) {
    return value.toType(DataType.FLOAT64, false).getDouble();
  }

  private NDArray onDevice(NDManager chunk, DType dtype, ByteBuffer values) {
    return wrap(chunk, dtype, values).toDevice(device, false);
  }

  /** Shares the buffer's memory. DJL ignores a buffer's position, hence the exact slice. */
  private static NDArray wrap(NDManager chunk, DType dtype, ByteBuffer values) {
    if (!values.isDirect()) {
      throw new IllegalArgumentException(
          "DJL would copy a heap buffer, and writes to it would be lost");
    }
    return chunk.create(
        values.slice(0, values.limit()).order(LITTLE_ENDIAN),
        new ai.djl.ndarray.types.Shape(values.limit() / dtype.bytes()),
        TYPES.get(dtype));
  }
}
