package dev.zdoctor.deepspeed;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Limits;
import dev.zdoctor.finding.Words;
import dev.zdoctor.format.TorchFile;
import dev.zdoctor.pickle.Value;
import dev.zdoctor.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the files that hold one expert of one layer each, under its global number. */
final class ExpertFiles {
  private static final Pattern FILE =
      Pattern.compile("(layer_\\d+_expert_\\d+_mp_rank_\\d+_model_states)\\.pt(?:-\\d+\\.\\d+)?");

  private ExpertFiles() {}

  /** The name of an expert's tensor. */
  record Name(String layer, int expert, String rest) {
    private static final Pattern PARTS =
        Pattern.compile("(.*deepspeed_moe\\.experts\\.deepspeed_experts\\.)(\\d{1,9})(\\..*)");

    static Optional<Name> of(String name) {
      Matcher matcher = PARTS.matcher(name);
      return matcher.matches()
          ? Optional.of(
              new Name(matcher.group(1), Integer.parseInt(matcher.group(2)), matcher.group(3)))
          : Optional.empty();
    }

    String numbered(int other) {
      return layer + other + rest;
    }
  }

  /** Every expert's tensors by name; fewer if the save was given the reason. */
  static Map<String, Tensor> read(TagReading save) {
    Map<String, List<Path>> found = new LinkedHashMap<>();
    for (Path entry : save.tag().entries()) {
      Matcher matcher = FILE.matcher(Words.name(entry));
      if (matcher.matches()) {
        found.computeIfAbsent(matcher.group(1), unused -> new ArrayList<>()).add(entry);
      }
    }
    Value counts = save.root().get("num_experts");
    Limits.require(
        counts.file(),
        counts.items().stream().mapToLong(MissingFiles::size).sum(),
        "expert files",
        Limits.EXPERT_FILES);
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    for (int layer = 0; counts.get(layer).isPresent(); layer++) {
      for (int expert = 0; expert < MissingFiles.size(counts.get(layer)); expert++) {
        String stem = "layer_" + layer + "_expert_" + expert + "_mp_rank_00_model_states";
        List<Path> copies = found.remove(stem);
        try {
          if (copies == null) {
            save.missingFiles().missing(stem + ".pt");
          } else {
            add(save, oneOf(copies), stem, expert, tensors);
          }
        } catch (Fault fault) {
          if (fault.finding().code() == Code.LIMIT_EXCEEDED) {
            throw fault;
          }
          save.source().add(fault.finding());
        }
      }
    }
    found.values().forEach(copies -> copies.forEach(save.missingFiles()::leftOver));
    return tensors;
  }

  private static TorchFile oneOf(List<Path> copies) {
    TorchFile first = TorchFile.read(copies.get(0));
    for (Path copy : copies.subList(1, copies.size())) {
      if (!Agreement.contents(TorchFile.read(copy).storages().values())
          .equals(Agreement.contents(first.storages().values()))) {
        throw Agreement.misfit(copy, "it differs from " + first.path());
      }
    }
    return first;
  }

  private static void add(
      TagReading save, TorchFile file, String stem, int expert, Map<String, Tensor> tensors) {
    save.source().include(file.input(), file.storages().values(), file.unsafeGlobals());
    Map<String, Value> entries = file.root().entries();
    boolean renamed =
        FILE.matcher(file.savedAs() + ".pt").matches() && !file.savedAs().equals(stem);
    if (renamed
        || entries.isEmpty()
        || !entries.keySet().stream()
            .allMatch(
                key ->
                    !tensors.containsKey(key)
                        && Name.of(key).filter(name -> name.expert() == expert).isPresent())) {
      throw Fault.about(
          Code.WRONG_RANK,
          file.path(),
          "does not hold the expert that its name says",
          Agreement.RESTORE_NAMES);
    }
    Limits.require(file.path(), (long) tensors.size() + entries.size(), "tensors", Limits.TENSORS);
    entries.forEach((key, value) -> tensors.put(key, file.tensor(value, key, Tensor.Role.BUFFER)));
  }
}
