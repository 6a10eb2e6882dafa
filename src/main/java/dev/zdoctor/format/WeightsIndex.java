package dev.zdoctor.format;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.zdoctor.finding.Code;
import dev.zdoctor.finding.Facts;
import dev.zdoctor.finding.Fault;
import dev.zdoctor.finding.Limits;
import dev.zdoctor.io.Json;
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
    ObjectNode json = Json.readObject(file, Code.CORRUPT_FILE);
    if (!json.path("weight_map").isObject() || !json.has("metadata")) {
      throw Fault.corrupt(file, "lacks \"weight_map\" or \"metadata\", and loaders need both");
    }
    if (json.path("weight_map").size() > Limits.TENSORS) {
      throw Fault.limit(file, "tensors", Limits.TENSORS);
    }
    Map<String, String> fileByTensor = new LinkedHashMap<>();
    for (Map.Entry<String, JsonNode> entry : json.path("weight_map").properties()) {
      if (!entry.getValue().isTextual()) {
        throw Fault.corrupt(file, "names no file for " + entry.getKey());
      }
      fileByTensor.put(entry.getKey(), entry.getValue().asText());
    }
    Limits.require(
        file, new HashSet<>(fileByTensor.values()).size(), "files in an index", Limits.INDEX_FILES);
    return new WeightsIndex(
        fileByTensor,
        json.path("metadata").path("total_size").asLong(),
        json.path("metadata").path(FINGERPRINT).asText());
  }

  public byte[] toJson() {
    return Json.write(
        new TreeMap<>(
            Map.of(
                "metadata",
                Facts.of("total_size", totalSize, FINGERPRINT, fingerprint),
                "weight_map",
                new TreeMap<>(fileByTensor))));
  }
}
