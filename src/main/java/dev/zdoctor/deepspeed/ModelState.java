package dev.zdoctor.deepspeed;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Limits;
import dev.zdoctor.format.TorchFile;
import dev.zdoctor.io.InputFile;
import dev.zdoctor.io.StorageTable;
import dev.zdoctor.pickle.Value;
import dev.zdoctor.tensor.Shape;
import dev.zdoctor.tensor.Stored;
import dev.zdoctor.tensor.Tensor;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * What is kept of a {@code model_states} file.
 *
 * @param updates how many times the optimizer has stepped
 * @param fragmentsAsPickled shared by the files that have this pickle; see {@link #fragment}
 * @param listsTies only global rank 0 lists them
 * @param clientTensors the keys under which the script saved tensors of its own
 */
public record ModelState(
    Header header,
    Map<String, Object> marks,
    int worldSize,
    int modelParallelSize,
    @Nullable Long step,
    @Nullable Long updates,
    boolean listsTies,
    boolean hasScheduler,
    List<String> clientTensors,
    Map<String, Tensor> fragmentsAsPickled)
    implements RankState {
  static final String PARAMETER_LIST = "parameter list";
  static final String FROZEN_LIST = "frozen parameter list";

  static ModelState of(RankFile name, TorchFile file) {
    Value root = file.root();
    if (!root.get("module").isPresent() && !root.get("module").isNone()) {
      throw Fault.about(
          Code.WRONG_RANK,
          file.path(),
          "is not one of DeepSpeed's model files",
          "Restore the file that was saved under this name.");
    }
    Map<String, Object> marks = new LinkedHashMap<>();
    for (String key :
        List.of(
            "global_steps", "global_samples", "skipped_steps", "dp_world_size", "mp_world_size")) {
      marks.put(key, root.get(key).integer().map(String::valueOf).orElse("none"));
    }
    marks.put("ds_version", root.get("ds_version").text().orElse("none"));
    marks.put(PARAMETER_LIST, fingerprint(root.get("param_shapes").items()));
    marks.put(FROZEN_LIST, fingerprint(List.of(root.get("frozen_param_shapes"))));
    Map<String, Tensor> fragments = new LinkedHashMap<>();
    root.get("frozen_param_fragments")
        .entries()
        .forEach((key, value) -> fragments.put(key, file.tensor(value, key, Tensor.Role.FROZEN)));
    Optional<Long> step = root.get("global_steps").integer();
    return new ModelState(
        Header.of(name, file),
        marks,
        MissingFiles.size(root.get("dp_world_size")),
        MissingFiles.size(root.get("mp_world_size")),
        step.orElse(null),
        step.map(steps -> steps - root.get("skipped_steps").integer().orElse(0L)).orElse(null),
        !root.get("shared_params").entries().isEmpty(),
        root.get("lr_scheduler").isPresent(),
        ClientState.keysWithTensors(file),
        fragments);
  }

  /** That of another file with the same pickle. */
  ModelState in(RankFile name, InputFile input, String savedAs, StorageTable storages) {
    return new ModelState(
        new Header(
            name,
            input,
            savedAs,
            header.version(),
            header.config(),
            storages,
            header.unsafeGlobals()),
        marks,
        worldSize,
        modelParallelSize,
        step,
        updates,
        listsTies,
        hasScheduler,
        clientTensors,
        fragmentsAsPickled);
  }

  /** What this file has of a frozen parameter. */
  Tensor fragment(String name) {
    Tensor tensor = requireNonNull(fragmentsAsPickled.get(name));
    return tensor.recipe() instanceof Stored stored
        ? new Tensor(
            name,
            tensor.dtype(),
            tensor.shape(),
            tensor.role(),
            new Stored(
                header.storages().counterpart(stored.storage()), stored.offset(), stored.strides()))
        : tensor;
  }

  Map<String, Tensor> frozenFragments() {
    Map<String, Tensor> fragments = new LinkedHashMap<>();
    fragmentsAsPickled.keySet().forEach(name -> fragments.put(name, fragment(name)));
    return fragments;
  }

  boolean freezesNothing() {
    return fragmentsAsPickled.isEmpty();
  }

  /** The parameters of each flat group, in order. */
  static List<Map<String, Shape>> groups(Value root) {
    List<Map<String, Shape>> groups = new ArrayList<>();
    long tensors = 0;
    for (Value group : root.get("param_shapes").items()) {
      Map<String, Shape> shapes = new LinkedHashMap<>();
      group.entries().forEach((name, shape) -> shapes.put(name, shape.asShape()));
      tensors += shapes.size();
      Limits.require(root.file(), tensors, "tensors", Limits.TENSORS);
      groups.add(summable(root.file(), shapes));
    }
    return groups;
  }

  /** A sum of sizes that overflowed could pass for the length of a real partition. */
  static Map<String, Shape> summable(Path file, Map<String, Shape> shapes) {
    double elements =
        shapes.values().stream().mapToDouble(shape -> (double) shape.elements()).sum();
    Limits.require(file, (long) elements, "elements in a model", Limits.ELEMENTS);
    return shapes;
  }

  /** How many ranks wrote files: under MiCS, only those of the first copy of the model. */
  int partitionCount() {
    return header.config().shardSize() > 0 ? header.config().shardSize() : worldSize;
  }

  /** Sensitive to order, which fixes where each parameter lies. */
  private static String fingerprint(List<Value> groups) {
    CRC32 crc = new CRC32();
    ByteBuffer sizes = ByteBuffer.allocate(1 + Long.BYTES * Limits.DIMENSIONS);
    for (Value group : groups) {
      group
          .entries()
          .forEach(
              (name, shape) -> {
                List<Long> dimensions = shape.asDimensions();
                sizes.clear().put((byte) dimensions.size());
                dimensions.forEach(sizes::putLong);
                crc.update(name.getBytes(UTF_8));
                crc.update(sizes.array(), 0, sizes.position());
              });
      crc.update(0);
    }
    return "#" + Long.toHexString(crc.getValue());
  }
}
