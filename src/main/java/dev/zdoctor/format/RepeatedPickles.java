package dev.zdoctor.format;

import dev.zdoctor.io.InputFile;
import dev.zdoctor.io.StorageTable;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

/**
 * Sums up files whose pickles are mostly the same, as the ranks' model files are, and parses each
 * pickle once. Safe for several threads.
 */
public final class RepeatedPickles<S> {
  /** The ranks of a node differ in the device that their tensors name. */
  private static final int MOST_KNOWN = 32;

  /** Carries a summary over to another file with the same pickle. */
  public interface Transfer<S> {
    S to(S known, InputFile input, String savedAs, StorageTable storages);
  }

  private record Known<S>(
      ByteBuffer pickle,
      Collection<StorageReference> references,
      StorageTable storages,
      S summary) {}

  private final List<Known<S>> known = new CopyOnWriteArrayList<>();

  public S read(Path file, Function<TorchFile, S> summary, Transfer<S> transfer) {
    return TorchFile.read(
        file,
        zip -> {
          for (Known<S> other : known) {
            if (other.pickle().equals(zip.pickle())) {
              return transfer.to(
                  other.summary(),
                  zip.input(),
                  zip.savedAs(),
                  other.storages().alike(file, other.references().stream().map(zip::storage)));
            }
          }
          TorchFile parsed = zip.parse();
          return remember(parsed, summary.apply(parsed));
        },
        summary);
  }

  /** Returns the summary. */
  public S remember(TorchFile file, S summary) {
    if (known.size() < MOST_KNOWN) {
      known.add(
          new Known<>(
              file.pickle().bytes(),
              StorageReference.allIn(file.pickle()).values(),
              StorageTable.of(file.path(), file.storages().values()),
              summary));
    }
    return summary;
  }
}
