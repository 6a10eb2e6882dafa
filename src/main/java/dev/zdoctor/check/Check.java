package dev.zdoctor.check;

import dev.zdoctor.finding.Report;

/** Looks at a checkpoint's metadata, and reports what is wrong or what it could not see. */
public interface Check {
  void run(Subject subject, Report.Builder report);
}
