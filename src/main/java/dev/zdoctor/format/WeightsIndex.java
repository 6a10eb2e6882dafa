package dev.zdoctor.format;

import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Facts;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Limits;
import dev.zdoctor.io.Json;
import dev.zdoctor.io.JsonStyle;
import dev.zdoctor.io.JsonValue;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;

/** The file that says which shard of an export holds each tensor. */
public record WeightsIndex(Map<String, String> fileByTensor, long totalSize, String fingerprint) {
  private static final String FINGERPRINT = "zdoctor_fingerprint";
  public static final String SUFFIX = ".index.json";

  public static WeightsIndex read(Path file) {
    return Limits.withinHeap(file, () -> parse(file));
  }

  private static WeightsIndex parse(Path file) {
    JsonValue json = Json.readObject(file, Code.CORRUPT_FILE);
    if (!json.get("weight_map").isObject() || !json.fields().containsKey("metadata")) {
      throw Fault.corrupt(file, "lacks \"weight_map\" or \"metadata\", and loaders need both");
    }
    if (json.get("weight_map").fields().size() > Limits.TENSORS) {
      throw Fault.limit(file, "tensors", Limits.TENSORS);
    }
    Map<String, String> fileByTensor = new LinkedHashMap<>();
    for (Map.Entry<?, ?> entry : json.get("weight_map").fields().entrySet()) {
      if (!(entry.getValue() instanceof String shard)) {
        throw Fault.corrupt(file, "names no file for " + entry.getKey());
      }
      fileByTensor.put(String.valueOf(entry.getKey()), shard);
    }
    Limits.require(
        file, new HashSet<>(fileByTensor.values()).size(), "files in an index", Limits.INDEX_FILES);
    return new WeightsIndex(
        fileByTensor,
        json.get("metadata").get("total_size").whole().orElse(0),
        json.get("metadata").get(FINGERPRINT).text().orElse(""));
  }

  public byte[] toJson() {
    return JsonStyle.INDENTED.write(
        new TreeMap<>(
            Map.of(
                "metadata",
                Facts.of("total_size", totalSize, FINGERPRINT, fingerprint),
                "weight_map",
                new TreeMap<>(fileByTensor))));
  }
}
