package dev.zdoctor.stream;

import dev.zdoctor.engine.Processor;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The machine that a command runs on, and how to use it. */
public record Host(
    Map<String, String> environment,
    Progress progress,
    Tuning tuning,
    Processor processor,
    @Nullable Path libtorch) {}
