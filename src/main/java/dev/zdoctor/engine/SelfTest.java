package dev.zdoctor.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.zdoctor.model.DType;
import dev.zdoctor.model.Fault;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Holds every operation of a foreign libtorch against the Java twin. DJL's JNI layer is built for
 * one release, and another can abort the process at the first call of any function, so this runs in
 * a child.
 */
public final class SelfTest {
  private static final int ELEMENTS = 4 * 1027;
  private static final int RANK = 4;
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  private SelfTest() {}

  /** Takes the libtorch folder and the device. */
  public static void main(String[] arguments) {
    compare(TorchLoader.load(new Libtorch(Path.of(arguments[0])), Processor.parse(arguments[1])));
  }

  /** Why the libtorch cannot be used, if it cannot. */
  static Optional<String> objection(Libtorch libtorch, Processor processor) {
    try {
      Path log = Files.createTempFile("zdoctor", ".log");
      try {
        Process child =
            new ProcessBuilder(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-XX:TieredStopAtLevel=1",
                    "-XX:+UseSerialGC",
                    "-XX:+SuppressFatalErrorMessage",
                    "-XX:-CreateCoredumpOnCrash",
                    "--enable-native-access=ALL-UNNAMED",
                    "-D" + TorchLoader.BUNDLED_PROPERTY + "=" + TorchLoader.bundled().folder(),
                    "-cp",
                    System.getProperty("java.class.path"),
                    SelfTest.class.getName(),
                    libtorch.folder().toString(),
                    processor.toString())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        if (child
            .onExit()
            .completeOnTimeout(child, PATIENCE.toSeconds(), TimeUnit.SECONDS)
            .join()
            .isAlive()) {
          child.destroyForcibly();
          return Optional.of("it did not finish in " + PATIENCE.toMinutes() + " minutes");
        }
        return child.exitValue() == 0
            ? Optional.empty()
            : Optional.of(
                cause(Files.readString(log, ISO_8859_1))
                    .orElse("it ended with status " + child.exitValue()));
      } finally {
        Files.delete(log);
      }
    } catch (IOException e) {
      return Optional.of("it could not be started: " + Fault.reason(e));
    }
  }

  /** The innermost exception's message, or the dynamic linker's. */
  private static Optional<String> cause(String log) {
    return Pattern.compile("(?m)(?:Exception|Error|lookup error): (.{1,300})")
        .matcher(log)
        .results()
        .map(match -> match.group(1))
        .reduce((outer, inner) -> inner);
  }

  /** Throws {@link IllegalStateException} at the first result that is not the twin's. */
  static void compare(Operations operations) {
    Operations twin = new JavaOperations();
    Random random = new Random(0);
    ByteBuffer floats = buffer(ELEMENTS * Float.BYTES);
    // Multiples of 1/64 have exact products, so the order of a sum cannot matter; the small term
    // tests rounding.
    IntStream.range(0, ELEMENTS)
        .forEach(
            index ->
                floats.putFloat(
                    index * Float.BYTES,
                    random.nextInt(-64, 64) / 64f
                        + (index < 2 * RANK * RANK ? 0 : random.nextFloat() / 512)));
    List<DType> dtypes = List.of(DType.F64, DType.F32, DType.F16);
    for (DType from : dtypes) {
      ByteBuffer values = buffer(ELEMENTS * from.bytes());
      twin.cast(DType.F32, floats, from, values);
      for (DType to : dtypes) {
        ByteBuffer expected = buffer(ELEMENTS * to.bytes());
        ByteBuffer actual = buffer(expected.limit());
        twin.cast(from, values, to, expected);
        Scan scan =
            operations.convert(
                from,
                values,
                List.of(1, 1000, ELEMENTS - 1001),
                to,
                from == to ? actual.put(0, values, 0, values.limit()) : actual);
        require(
            scan.equals(twin.scan(from, values)) && actual.equals(expected),
            "converting " + from.label() + " to " + to.label());
      }
      ByteBuffer zeros = buffer(values.limit());
      require(
          operations.largestDifference(from, values, zeros)
              == twin.largestDifference(from, values, zeros),
          "comparing " + from.label());
    }
    int bytes = RANK * RANK * Float.BYTES;
    List<ByteBuffer> sums = List.of(buffer(bytes), buffer(bytes));
    operations.addProduct(sums.get(0), floats.slice(0, bytes), floats.slice(bytes, bytes), RANK, 2);
    twin.addProduct(sums.get(1), floats.slice(0, bytes), floats.slice(bytes, bytes), RANK, 2);
    require(sums.get(0).equals(sums.get(1)), "multiplying matrices");
    require(
        operations.scan(DType.F32, floats.putFloat(40, -1e5f)).largest() == 1e5,
        "finding the largest value");
    require(
        operations.scan(DType.F32, floats.putFloat(40, Float.NaN)).notANumber() == 1,
        "finding a NaN");
  }

  private static ByteBuffer buffer(int bytes) {
    return ByteBuffer.allocateDirect(bytes).order(LITTLE_ENDIAN);
  }

  private static void require(boolean right, String operation) {
    if (!right) {
      throw new IllegalStateException(operation + " gave a wrong result");
    }
  }
}
