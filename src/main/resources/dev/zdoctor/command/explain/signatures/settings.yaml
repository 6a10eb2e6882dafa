# Settings that ZeRO refuses

- id: batch-sizes
  fault: config
  when:
    - "Check batch related parameters. train_batch_size is not equal to"
  cause: >-
    The DeepSpeed config fixes the global batch, the batch on each GPU and the accumulation, and on
    this number of GPUs they do not multiply.
  fix: >-
    Keep train_batch_size, and change gradient_accumulation_steps so that the batch on each GPU,
    times the accumulation, times the number of GPUs gives it.

- id: configs-differ
  fault: config
  when:
    - "Please correct the following DeepSpeed config values that mismatch"
    - "When using `deepspeed_config_file`, the following accelerate config variables will be ignored"
    - "You cannot specify an optimizer in the config file and in the code"
    - "You cannot specify a scheduler in the config file and in the code"
    - "DummyOptim is not an Optimizer"
    - "You cannot create a `DummyOptim` without specifying an optimizer"
  cause: The DeepSpeed config and the script, or its launcher, disagree about a setting or about which of them gives it.
  fix: Give each setting that the message names in one place only. With the Trainer, write "auto" for it in the DeepSpeed config.

- id: optimizer-refused
  fault: config
  when:
    - "You are using ZeRO-Offload with a client provided optimizer"
    - "You are using an untested ZeRO Optimizer"
  cause: By default, ZeRO accepts only the optimizers that it was tested with, and when it offloads, only its own.
  fix: >-
    Name the optimizer in the DeepSpeed config. To keep your own, add the setting that the message
    names to the top level of that config.

- id: no-sync
  fault: loader
  when:
    - "no_sync context manager is incompatible with gradient partitioning"
  cause: >-
    The trainer skips the exchange of gradients while it accumulates them. Since 0.16, DeepSpeed
    refuses that at stages 2 and 3.
  fix: Upgrade transformers and accelerate. In your own loop, leave out no_sync, since the engine accumulates by itself.

- id: stage-refuses
  fault: config
  when:
    - "MoE not supported with Stage 3"
    - "ZeRO-2 and ZeRO-3 are incompatible with pipeline parallelism"
    - "isn't supported yet with DeepSpeed Zero-3"
    - "ZeRO-3 does not yet support elastic checkpointing"
    - "ZeRO-3 elastic checkpointing is deprecated and unsupported"
    - "DeepSpeed ZeRO-3 is enabled and is not compatible with"
    - "is incompatible with DeepSpeed ZeRO-3"
    - "DeepSpeed ZeRO-3 is incompatible with"
    - "DeepSpeed ZeRO-3 or FSDP is incompatible with"
    - "Amp and ZeRO are not currently compatible"
    - "Adam is not compatible with ZeRO"
    - "DeepSpeed can't be used with `save_only_model` along with"
  cause: The job asks for a feature that does not work with its ZeRO stage. No file is at fault.
  fix: Turn off the feature that the message names, or use a stage that allows it.
