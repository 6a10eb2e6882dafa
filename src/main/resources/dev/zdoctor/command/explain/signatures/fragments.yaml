# Parts of messages, pasted without what would decide them

- id: unshown-mismatch
  fault: ambiguous
  fallback: true
  when:
    - "You may consider adding `ignore_mismatched_sizes=True`"
    - "You set `ignore_mismatched_sizes` to `False`"
  settled: {empty: empty-weights, flat: flat-weights, misshapen: config-disagrees, sound: other-model}
  cause: Some shapes did not match, but the lines that show them are not in this log.
  fix: >-
    Include the lines above the error. Do not pass ignore_mismatched_sizes=True: those weights
    would become random.

- id: unshown-missing
  fault: ambiguous
  fallback: true
  when: ["were not initialized from the model checkpoint", "KeyError: 'lm_head.weight'"]
  unless: [$missing]
  settled: {empty: empty-weights, incomplete: incomplete-files, sound: other-model}
  cause: The file and the model disagree about which weights exist.
  fix: Include the whole message and its traceback.

- id: unshown-converter
  fault: converter
  fallback: true
  when: ["exceeds dimension size", "'ModelArguments' object has no attribute"]
  unless: [$traceback]
  cause: >-
    If this comes from zero_to_fp32.py, the script is too old for the checkpoint, or cannot
    unpickle the training project's objects. Without the traceback it may be any other code.
  fix: |
    Explain the whole traceback, or convert without the script:
    zdoctor consolidate CHECKPOINT
