package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import ai.djl.Device;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import dev.zdoctor.model.DType;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;

/** Chunk operations on DJL's PyTorch engine. The code is the same for every device. */
final class TorchOperations implements Operations {
  /** Any other dtype, bf16 among them, would abort the JVM inside DJL's JNI layer. */
  private static final Map<DType, DataType> TYPES =
      Map.of(DType.F64, DataType.FLOAT64, DType.F32, DataType.FLOAT32, DType.F16, DataType.FLOAT16);

  static final String NO_GPU = "it sees no CUDA device";

  private final JavaOperations twin = new JavaOperations();
  private final NDManager host;
  private final Device device;
  private final String description;
  private final boolean joinsOnDevice;

  /**
   * Loads libtorch, so DJL must be offline by now.
   *
   * @param joinsOnDevice false where the device shares the host's memory, in which slices are read
   *     straight to their place
   */
  TorchOperations(Processor processor, String version, boolean joinsOnDevice) {
    this.joinsOnDevice = joinsOnDevice;
    Engine engine = Engine.getEngine("PyTorch");
    if (processor.cuda() && !engine.hasCapability("CUDA")) {
      throw new IllegalStateException(NO_GPU);
    }
    host = engine.newBaseManager(Device.cpu());
    device = processor.cuda() ? Device.gpu(processor.index()) : Device.cpu();
    description = "PyTorch " + version + " on " + processor;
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
      return scan(onDevice(chunk, dtype, values), dtype, values);
    }
  }

  /** Each reduction passes on NaN and infinity, so only a bad chunk needs counting. */
  private Scan scan(NDArray array, DType dtype, ByteBuffer values) {
    // The norm bounds every magnitude, in a third of the time of min and max. The margin covers its
    // rounding.
    double norm = dtype == DType.F32 ? Math.sqrt(array.dot(array).getFloat()) : 0;
    if (norm > 0 && norm < Scan.MODEST / 2) {
      return new Scan(0, 0, norm);
    }
    double largest = largestMagnitude(array);
    return Double.isFinite(largest) ? new Scan(0, 0, largest) : twin.scan(dtype, values);
  }

  /** The values cross to the device once. */
  @Override
  public Scan convert(
      DType from, ByteBuffer values, List<Integer> slices, DType to, ByteBuffer target) {
    if (!TYPES.containsKey(from)) {
      return twin.convert(from, values, slices, to, target);
    }
    try (NDManager chunk = host.newSubManager()) {
      NDArray joined =
          joinsOnDevice ? join(chunk, from, values, slices) : onDevice(chunk, from, values);
      if (!TYPES.containsKey(to)) {
        twin.cast(from, values, to, target);
      } else if (from != to || joinsOnDevice) {
        store(joined.toType(TYPES.get(to), false), target);
      }
      return scan(joined, from, values);
    }
  }

  private NDArray join(NDManager chunk, DType dtype, ByteBuffer values, List<Integer> slices) {
    NDList parts = new NDList();
    int start = 0;
    for (int length : slices) {
      parts.add(onDevice(chunk, dtype, values.slice(start, length * dtype.bytes())));
      start += length * dtype.bytes();
    }
    return NDArrays.concat(parts);
  }

  @Override
  public void cast(DType from, ByteBuffer values, DType to, ByteBuffer target) {
    if (!TYPES.containsKey(from) || !TYPES.containsKey(to)) {
      twin.cast(from, values, to, target);
      return;
    }
    try (NDManager chunk = host.newSubManager()) {
      store(onDevice(chunk, from, values).toType(TYPES.get(to), false), target);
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
      store(product.muli(scale).reshape(-1).addi(onDevice(chunk, DType.F32, block)), block);
    }
  }

  /** The window on the array's memory dangles once its manager closes, so it is copied at once. */
  private static void store(NDArray values, ByteBuffer target) {
    target.put(0, values.toByteBuffer(true), 0, target.limit());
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
    return chunk.create(
        values.slice(0, values.limit()).order(LITTLE_ENDIAN),
        new ai.djl.ndarray.types.Shape(values.limit() / dtype.bytes()),
        TYPES.get(dtype));
  }
}
