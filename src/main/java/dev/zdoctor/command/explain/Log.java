package dev.zdoctor.command.explain;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The signatures that one log holds. Reading takes fixed memory and linear time. */
public final class Log {
  private final Catalogue catalogue = Catalogue.load();
  private final Map<Signature, Evidence> evidence = new LinkedHashMap<>();
  private final boolean hasText;

  public Log(InputStream text) throws IOException {
    Scanner scanner = new Scanner();
    Map<Mismatch, Evidence> byMismatch = new EnumMap<>(Mismatch.class);
    for (Signature signature : catalogue.signatures()) {
      Evidence found = new Evidence();
      evidence.put(signature, found);
      for (String phrase : catalogue.expand(signature.when())) {
        scanner.watch(
            phrase,
            hit -> {
              if (signature.accepts(hit.values())) {
                found.add(hit);
              }
            });
      }
      catalogue
          .expand(signature.unless())
          .forEach(phrase -> scanner.watch(phrase, hit -> found.ruleOut()));
      if (signature.mismatch() != null) {
        byMismatch.put(signature.mismatch(), found);
      }
    }
    for (String phrase : catalogue.mismatches()) {
      scanner.watch(
          phrase,
          hit -> byMismatch.computeIfAbsent(classify(hit), unused -> new Evidence()).add(hit));
    }
    hasText = scanner.read(text);
  }

  private static Mismatch classify(Scanner.Hit hit) {
    return Mismatch.of(
        hit.values().getOrDefault(Fragment.NAME, ""),
        hit.values().getOrDefault("saved", ""),
        hit.values().getOrDefault("model", ""));
  }

  public boolean hasText() {
    return hasText;
  }

  /** The root cause first. What was observed in the files, if anything, settles each. */
  public List<Diagnosis> diagnoses(Set<Observation> files) {
    Set<String> replaced = new HashSet<>();
    evidence.forEach(
        (signature, found) -> replaced.addAll(found.holds() ? signature.replaces() : List.of()));
    List<Diagnosis> diagnoses = new ArrayList<>();
    evidence.forEach(
        (signature, found) -> {
          if (found.holds()
              && !replaced.contains(signature.id())
              && (diagnoses.isEmpty() || !signature.fallback())) {
            Diagnosis diagnosis = diagnose(signature, found, files);
            if (diagnoses.stream().noneMatch(known -> known.id().equals(diagnosis.id()))) {
              diagnoses.add(diagnosis);
            }
          }
        });
    return diagnoses;
  }

  private Diagnosis diagnose(Signature signature, Evidence found, Set<Observation> files) {
    Optional<Signature> settled =
        signature.settled().entrySet().stream()
            .filter(outcome -> files.contains(outcome.getKey()))
            .findFirst()
            .map(outcome -> catalogue.named(outcome.getValue()));
    Signature verdict = settled.orElse(signature);
    return new Diagnosis(
        verdict.id(),
        verdict.fault(),
        verdict.cause().strip()
            + " "
            + found.describe()
            + (settled.isPresent() ? " A look at the files settled this." : ""),
        verdict.fix().strip(),
        found.tensors(),
        settled.isEmpty() && !signature.settled().isEmpty());
  }
}
