# Reached only by looking at the files

- id: partitioned-at-run-time
  fault: loader
  cause: >-
    The saved weights are whole, so they were emptied after loading: a ZeRO-3 config is active,
    and no DeepSpeed engine gathers this model. FSDP can do the same.
  fix: |
    For inference, use plain python and no deepspeed= argument, or switch the config off before loading:
      from transformers.integrations.deepspeed import unset_hf_deepspeed_config
      unset_hf_deepspeed_config()
    In training, give a second model, such as a teacher, its own deepspeed.initialize. This shows what turns ZeRO-3 on; add --launch-config if you have one:
    zdoctor check CHECKPOINT --for inference
  fixWith:
    $diffusers: |
      Build the frozen encoders (the text encoder and the VAE) outside zero.Init, which starts when the Accelerator is made, and prepare only the model that you train:
        text_encoder = CLIPTextModel.from_pretrained(name, subfolder="text_encoder")
        accelerator = Accelerator()
      zero3_init_flag: false and zero3_init_context_manager do not turn it off in current accelerate releases. For inference, run with plain python and no DeepSpeed config.

- id: config-disagrees
  fault: config
  cause: The saved shapes are whole, but config.json describes other sizes.
  fix: >-
    Use the config.json and tokenizer of the training run, or correct the field that the warning
    names. Do not pass ignore_mismatched_sizes=True: those weights would become random.

- id: sound-for-vllm
  fault: loader
  cause: >-
    The saved weights fit config.json, so vLLM got this one from elsewhere: from a trainer that
    did not gather it, or resized it, or from another folder.
  fix: >-
    Send each parameter inside deepspeed.zero.GatheredParameters, and start vLLM from a model with
    the trainer's vocabulary.

- id: incomplete-files
  fault: files
  cause: The file lacks weights that config.json calls for, or holds them under other names.
  fix: |
    Rename them, or rebuild them from DeepSpeed's shards:
    zdoctor repair CHECKPOINT

- id: other-model
  fault: loader
  cause: >-
    The saved weights are exactly those that config.json calls for, so the loader built another
    model than was saved.
  fix: >-
    Load with the class that config.json names and without overriding its sizes, in the
    transformers release that saved it.

- id: damaged-shards
  fault: files
  cause: The shards are incomplete, damaged or from different saves; no converter can use them.
  fix: Follow the warning about them, or use an earlier checkpoint.

- id: sound-shards
  fault: converter
  cause: The shards are complete and belong together, so the tool that read them is at fault.
  fix: |
    Convert them with:
    zdoctor consolidate CHECKPOINT

- id: other-stage
  fault: loader
  cause: >-
    The shards are complete, so the job looked for other files: it has another ZeRO stage than the
    run that saved them, or at stage 3 more ranks.
  fix: |
    Resume with the same stage and ranks, or from a copy that is cut for this job:
    zdoctor reshard CHECKPOINT resharded --ranks 4 --launch-config ds_config.json

- id: other-precision
  fault: loader
  cause: >-
    The shards are complete, so the job looked for other files. With bf16, the optimizer's files
    have other names than with fp16 or fp32.
  fix: Resume in the precision that the run was saved in. With several nodes, each needs the files.

- id: saved-only-model
  fault: files
  cause: >-
    The folder has a model and no DeepSpeed state. It was saved with save_only_model, or its
    global_step folder was deleted.
  fix: >-
    Start a new run from these weights, with from_pretrained and without resume_from_checkpoint.
    To be able to resume next time, leave save_only_model off.

- id: other-folder
  fault: loader
  cause: >-
    This checkpoint has all that a resume needs, so the job was given another folder, or its node
    does not see this one.
  fix: >-
    Pass the checkpoint-N folder itself, and not the run folder or the global_step folder. With
    several nodes, each needs the files.

- id: damaged-state
  fault: files
  cause: The optimizer's state in the checkpoint is incomplete. The weights are not affected.
  fix: |
    Resume from an earlier checkpoint, or start a new run from the weights:
    zdoctor consolidate CHECKPOINT

- id: other-optimizer
  fault: loader
  cause: >-
    The saved state is complete, so the job has another optimizer than the run that saved it, or
    trains other parameters.
  fix: Resume with the optimizer and the parameters that it was saved with.

- id: unsupported-model
  fault: loader
  cause: The saved names are exactly those that config.json calls for, so the loader does not know this model.
  fix: Upgrade the loader.
