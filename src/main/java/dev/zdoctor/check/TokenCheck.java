package dev.zdoctor.check;

import dev.zdoctor.architecture.ModelConfig;
import dev.zdoctor.check.shape.TokenizerCheck;
import dev.zdoctor.checkpoint.CompanionFiles;
import dev.zdoctor.finding.Report;
import dev.zdoctor.tensor.Source;
import java.util.Optional;

/** Whether the tokenizer beside the weights can produce an id that the embedding has no row for. */
public final class TokenCheck implements Check {

  @Override
  public void run(Subject subject, Report.Builder report) {
    ModelConfig config = subject.config();
    Optional<Source> source =
        subject.checkpoint().sources().stream().filter(Source::readable).findFirst();
    if (config != null && source.isPresent()) {
      subject.checkpoint().homes().stream()
          .filter(CompanionFiles::hasTokenizer)
          .findFirst()
          .ifPresent(
              home -> report.addAll(TokenizerCheck.run(home, source.get().tensors(), config)));
    }
  }
}
