package dev.zdoctor.deepspeed;

import dev.zdoctor.format.TorchFile;
import dev.zdoctor.io.InputFile;
import dev.zdoctor.io.StorageTable;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What is kept of a rank's file. The pickle itself is let go, since there may be thousands. */
public sealed interface RankState permits ModelState, OptimizerState {
  Header header();

  /** Labelled values that are equal in every such file of one save. */
  Map<String, Object> marks();

  /** What every rank file has. */
  record Header(
      RankFile file,
      InputFile input,
      String savedAs,
      Version version,
      RunConfig config,
      StorageTable storages,
      List<String> unsafeGlobals) {
    static Header of(RankFile name, TorchFile file) {
      return new Header(
          name,
          file.input(),
          file.savedAs(),
          Version.of(file),
          RunConfig.of(file),
          StorageTable.of(file.path(), file.storages().values()),
          file.unsafeGlobals());
    }

    /** The file under the name that torch.save recorded in it, if it did. */
    Optional<RankFile> original() {
      return RankFile.named(file.path(), savedAs + ".pt");
    }
  }

  default Path path() {
    return header().file().path();
  }

  default int rank() {
    return header().file().rank();
  }
}
