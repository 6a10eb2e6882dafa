package dev.zdoctor.engine;

import static java.util.Objects.requireNonNull;

import ai.djl.engine.EngineException;
import ai.djl.pytorch.engine.PtNDArray;
import ai.djl.pytorch.engine.PtNDManager;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import dev.zdoctor.tensor.DType;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.Map;

/**
 * The three functions of libtorch's stable C interface by which data goes in and out. DJL's own
 * ways are compiled against one release's tensor layout, and abort on bf16. Both sides' handles
 * point to an {@code at::Tensor}, so DJL can compute with these tensors and free them.
 */
final class TorchShim {
  /** Raw bytes have this type. */
  static final DType BYTES = DType.I8;

  private static final long[] ONE_STRIDE = {1};

  private final Map<DType, Integer> codes = new EnumMap<>(DType.class);
  private final int cpu;

  TorchShim(NativeLibrary library) {
    Native.register(TorchShim.class, library);
    cpu = aoti_torch_device_type_cpu();
    codes.put(DType.F64, aoti_torch_dtype_float64());
    codes.put(DType.F32, aoti_torch_dtype_float32());
    codes.put(DType.F16, aoti_torch_dtype_float16());
    codes.put(DType.BF16, aoti_torch_dtype_bfloat16());
    codes.put(BYTES, aoti_torch_dtype_int8());
  }

  /** A vector that shares the memory of a direct buffer, and keeps the buffer alive. */
  PtNDArray wrap(PtNDManager manager, DType dtype, ByteBuffer bytes, int start, int count) {
    ByteBuffer exact = bytes.slice(start, count * dtype.bytes());
    if (!exact.isDirect()) {
      throw new IllegalArgumentException("libtorch can only share a direct buffer");
    }
    long[] handle = new long[1];
    require(
        aoti_torch_create_tensor_from_blob(
            exact, 1, new long[] {count}, ONE_STRIDE, 0, code(dtype), cpu, 0, handle),
        "wrap a buffer");
    return new PtNDArray(manager, handle[0], exact);
  }

  /** The same memory, taken as another dtype. */
  PtNDArray view(PtNDArray vector, DType dtype) {
    long[] handle = new long[1];
    require(aoti_torch_view_dtype(vector.getHandle(), code(dtype), handle), "view a tensor");
    return new PtNDArray(vector.getManager(), handle[0]);
  }

  /** Casts within a device, or crosses devices and waits for the data. */
  void copy(PtNDArray target, PtNDArray source) {
    require(aoti_torch_copy_(target.getHandle(), source.getHandle(), 0), "copy a tensor");
  }

  private int code(DType dtype) {
    return requireNonNull(codes.get(dtype));
  }

  /** libtorch has by now written its reason to stderr, and returns none. */
  private static void require(int status, String action) {
    if (status != 0) {
      throw new EngineException("libtorch could not " + action);
    }
  }

  private static native int aoti_torch_create_tensor_from_blob(
      ByteBuffer data,
      long dimensions,
      long[] sizes,
      long[] strides,
      long offset,
      int dtype,
      int deviceType,
      int deviceIndex,
      long[] result);

  private static native int aoti_torch_view_dtype(long tensor, int dtype, long[] result);

  private static native int aoti_torch_copy_(long target, long source, int nonBlocking);

  private static native int aoti_torch_device_type_cpu();

  private static native int aoti_torch_dtype_float64();

  private static native int aoti_torch_dtype_float32();

  private static native int aoti_torch_dtype_float16();

  private static native int aoti_torch_dtype_bfloat16();

  private static native int aoti_torch_dtype_int8();
}
