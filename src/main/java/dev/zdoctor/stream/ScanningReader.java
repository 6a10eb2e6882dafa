package dev.zdoctor.stream;

import dev.zdoctor.engine.JavaOperations;
import dev.zdoctor.engine.Scan;
import dev.zdoctor.io.Storage;
import dev.zdoctor.tensor.StorageReader;
import dev.zdoctor.tensor.Tensor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.BiConsumer;

/**
 * Scans the optimizer's state as it is read, so that each saved storage has a scan whatever it
 * becomes part of.
 */
record ScanningReader(StorageReader reader, Tensor state, BiConsumer<Storage, Scan> scans)
    implements StorageReader {
  @Override
  public void read(Storage storage, long position, ByteBuffer target) {
    ByteBuffer values = target.slice();
    reader.read(storage, position, target);
    scan(storage, values);
  }

  @Override
  public void readScattered(Storage storage, long position, ByteBuffer target) {
    ByteBuffer values = target.slice();
    reader.readScattered(storage, position, target);
    scan(storage, values);
  }

  private void scan(Storage storage, ByteBuffer values) {
    if (values.hasRemaining() && storage.order() == ByteOrder.LITTLE_ENDIAN) {
      values.order(ByteOrder.LITTLE_ENDIAN);
      scans.accept(
          storage,
          state.role() == Tensor.Role.VARIANCE
              ? JavaOperations.scanWithSigns(state.dtype(), values)
              : JavaOperations.scan(state.dtype(), values));
    }
  }
}
