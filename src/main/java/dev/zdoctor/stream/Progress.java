package dev.zdoctor.stream;

/** Hears how far a long job has come. */
public interface Progress {
  Progress NONE =
      new Progress() {
        @Override
        public void begin(String activity, long totalBytes) {}

        @Override
        public void advance(long bytes) {}

        @Override
        public void end() {}
      };

  void begin(String activity, long totalBytes);

  /** Called from several threads. */
  void advance(long bytes);

  void end();
}
