package dev.zdoctor.tensor;

import dev.zdoctor.io.Storage;
import java.nio.ByteBuffer;

/** How recipes get at bytes. The methods fill all that remains of the target, or throw a fault. */
public interface StorageReader {
  /** Reads bytes that count towards the storage's checksum. */
  void read(Storage storage, long position, ByteBuffer target);

  /** Reads one of many scattered pieces. The storage is verified in a pass of its own. */
  void readScattered(Storage storage, long position, ByteBuffer target);

  /** This reader, for a recipe that takes its source in scattered pieces. */
  default StorageReader scattering() {
    StorageReader reader = this;
    return new StorageReader() {
      @Override
      public void read(Storage storage, long position, ByteBuffer target) {
        reader.readScattered(storage, position, target);
      }

      @Override
      public void readScattered(Storage storage, long position, ByteBuffer target) {
        reader.readScattered(storage, position, target);
      }
    };
  }
}
