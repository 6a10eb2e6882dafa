package dev.zdoctor.fuzz;

import java.time.Duration;
import java.time.Instant;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AroundPropertyHook;
import net.jqwik.api.lifecycle.PropagationMode;
import net.jqwik.api.lifecycle.PropertyExecutionResult;
import net.jqwik.api.lifecycle.PropertyExecutor;
import net.jqwik.api.lifecycle.PropertyLifecycleContext;

/**
 * Runs a fuzzer for one round with a fixed seed. With {@code -Dzdoctor.fuzz.minutes} it goes on
 * with further seeds, past failures too, and {@code -Dzdoctor.fuzz.seed} sets the first.
 */
final class Campaign implements AroundPropertyHook {
  @Override
  public PropagationMode propagateTo() {
    return PropagationMode.ALL_DESCENDANTS;
  }

  @Override
  public PropertyExecutionResult aroundProperty(
      PropertyLifecycleContext context, PropertyExecutor property) {
    Duration length = Duration.ofMinutes(Long.getLong("zdoctor.fuzz.minutes", 0));
    Instant end = Instant.now().plus(length);
    long seed = Long.getLong("zdoctor.fuzz.seed", 1);
    long inputs = 0;
    PropertyExecutionResult verdict = null;
    context.attributes().setShrinking(ShrinkingMode.OFF);
    do {
      context.attributes().setSeed(String.valueOf(seed++));
      PropertyExecutionResult round = property.execute();
      inputs += round.countTries();
      if (verdict == null || verdict.status() == PropertyExecutionResult.Status.SUCCESSFUL) {
        verdict = round;
      }
    } while (Instant.now().isBefore(end));
    if (!length.isZero()) {
      System.out.println(context.extendedLabel() + ": " + inputs + " inputs");
    }
    return verdict;
  }
}
