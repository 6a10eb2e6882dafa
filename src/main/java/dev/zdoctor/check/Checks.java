package dev.zdoctor.check;

import dev.zdoctor.model.Report;
import java.util.List;

/** Every check that needs no tensor data, in the order of their findings. */
public final class Checks {
  private static final List<Check> ALL =
      List.of(new ShardCheck(), new ExportCheck(), new TokenCheck());

  private Checks() {}

  public static void run(Subject subject, Report.Builder report) {
    ALL.forEach(check -> check.run(subject, report));
  }
}
