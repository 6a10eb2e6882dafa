package dev.zdoctor.tensor;

import java.util.Arrays;
import java.util.Map;
import java.util.Optional;

/** An element type, under the names that torch and safetensors give it. */
public enum DType {
  F64(8, "float64"),
  F32(4, "float32"),
  BF16(2, "bfloat16"),
  F16(2, "float16"),
  I64(8, "int64"),
  I32(4, "int32"),
  I16(2, "int16"),
  I8(1, "int8"),
  U64(8, "uint64"),
  U32(4, "uint32"),
  U16(2, "uint16"),
  U8(1, "uint8"),
  BOOL(1, "bool"),
  C128(16, "complex128"),
  C64(8, "complex64"),
  C32(4, "complex32"),
  F8_E4M3(1, "float8_e4m3fn"),
  F8_E5M2(1, "float8_e5m2"),
  F8_E4M3FNUZ(1, "float8_e4m3fnuz"),
  F8_E5M2FNUZ(1, "float8_e5m2fnuz"),
  F8_E8M0(1, "float8_e8m0fnu");

  private static final Map<String, String> SHORT_NAMES =
      Map.of(
          "double",
          "float64",
          "float",
          "float32",
          "half",
          "float16",
          "long",
          "int64",
          "int",
          "int32",
          "short",
          "int16",
          "cfloat",
          "complex64",
          "cdouble",
          "complex128");

  private final int bytes;
  private final String torchName;

  DType(int bytes, String torchName) {
    this.bytes = bytes;
    this.torchName = torchName;
  }

  public static Optional<DType> ofTorchName(String name) {
    String full = SHORT_NAMES.getOrDefault(name, name);
    return Arrays.stream(values()).filter(type -> type.torchName.equals(full)).findFirst();
  }

  public boolean inSafetensors() {
    return this != C128 && this != C32;
  }

  /** The size of one number, of which a complex element has two. */
  int numberBytes() {
    return torchName.startsWith("complex") ? bytes / 2 : bytes;
  }

  public int bytes() {
    return bytes;
  }

  public String torchName() {
    return torchName;
  }

  /** The name that users type and read, such as {@code bf16}. */
  public String label() {
    return switch (this) {
      case F64 -> "fp64";
      case F32 -> "fp32";
      case F16 -> "fp16";
      case BF16 -> "bf16";
      default -> torchName;
    };
  }

  /**
   * Whether values can be scanned and cast. 8-bit floats are quantized data, and are only copied.
   */
  public boolean floating() {
    return this == F64 || this == F32 || this == BF16 || this == F16;
  }

  /** Whether every value of the other type is also a value of this one. */
  public boolean holds(DType other) {
    return this == other || (floating() && other.floating() && bytes > other.bytes);
  }
}
