# The errors that `zdoctor explain` knows. Order is priority: causes come before consequences, and
# errors before warnings. The first signature found gives the report's fault.
#
# A phrase is the error's own words. Spaces, quotes and letter case do not count.
#   <name> <names> <number>   a tensor or class name, a list of them, digits
#   <saved> <model>           the shape in the file, and in the model
#   a ... b                   b within a few traceback frames after a
#   $list                     every phrase of that entry under `phrases`
#
# Fields of a signature:
#   when      phrases, of which one must occur
#   mismatch  or: a phrase of $mismatch whose two shapes are of this kind (see Mismatch.java)
#   naming    a regular expression to find in one of the names that the phrase captured
#   unless    phrases that rule it out
#   replaces  signatures that say the same less exactly
#   fallback  shown only if no earlier signature was found
#   settled   under --checkpoint, the signature to give in its place for the first of these
#             observations that holds (see Observation.java)
#   fix       CHECKPOINT stands for the user's folder; indented lines are code

phrases:
  mismatch:
    - "size mismatch for <name>: copying a param with shape torch.Size([<saved>]) from checkpoint, the shape in current model is torch.Size([<model>])"
    - "copying a param with shape torch.Size([<saved>]) from checkpoint, the shape in current model is torch.Size([<model>])"
    - "<name> | MISMATCH | Reinit due to size mismatch - ckpt: torch.Size([<saved>]) vs model: torch.Size([<model>])"
    - "ckpt: torch.Size([<saved>]) vs model: torch.Size([<model>])"
    - "<name>: found shape torch.Size([<saved>]) in the checkpoint and torch.Size([<model>])"
    - "Trying to set a tensor of shape torch.Size([<saved>]) in '<name>' (which has shape torch.Size([<model>]))"
  missing:
    - "Missing key(s) in state_dict: <names>"
    - "are newly initialized: [<names>"
    - "<name> | MISSING"
    - "There were missing keys in the checkpoint model loaded: [<names>"
    - "Following weights were not initialized from checkpoint: {<names>"
  unexpected:
    - "Unexpected key(s) in state_dict: <names>"
    - "were not used when initializing <name>: [<names>"
    - "were not used when initializing <name>: {<names>"
    - "<name> | UNEXPECTED"
    - "There were unexpected keys in the checkpoint model loaded: [<names>"
    - "There is no module or parameter named '<names>"
  traceback:
    - "Traceback (most recent call last)"
    - ".py, line <number>, in"

signatures:
  # Shapes

  - id: empty-weights
    fault: files
    mismatch: empty_in_file
    when:
      - "copying a param with shape torch.Size([0])"
      - "Trying to set a tensor of shape torch.Size([0])"
      - "LoRA tensor(s) have invalid shape"
    replaces: [not-a-matrix, vllm-embedding]
    cause: >-
      The weights were saved under ZeRO-3 without being gathered, so the file holds empty
      placeholders. The trained values are in the global_step folder, if that still exists.
    fix: |
      Keep every global_step folder, and rebuild the weights from it:
      zdoctor repair CHECKPOINT
      Do not pass ignore_mismatched_sizes=True: the error goes, but the model runs on random weights.
      Next time set stage3_gather_16bit_weights_on_model_save to true, and call trainer.save_model() on every rank.

  - id: partitioned-target
    fault: loader
    mismatch: empty_in_model
    when:
      - "the shape in current model is torch.Size([0])"
      - "(which has shape torch.Size([0]))"
      - "in the checkpoint and torch.Size([0])"
    replaces: [not-a-matrix]
    cause: >-
      The file's shapes are whole; the model's are empty. Under ZeRO-3, zero.Init partitions each
      module as soon as it is built, so a part that loads its own weights afterwards (SAM, a
      Q-Former, a vision tower, a projector) has nothing to copy them into.
    fix: |
      Gather the module while it loads. Run this on every rank:
        import deepspeed
        with deepspeed.zero.GatheredParameters(list(module.parameters()), modifier_rank=0):
            module.load_state_dict(state_dict)
      If the error comes from inside from_pretrained, leave out ignore_mismatched_sizes and device_map. For inference, run with no DeepSpeed config.
      Do not pass ignore_mismatched_sizes=True or drop the keys: the module would keep random weights.

  - id: flat-weights
    fault: files
    mismatch: flat_in_file
    replaces: [not-a-matrix, vllm-embedding]
    cause: >-
      The file holds a flat run of numbers where the model has a matrix: one rank's partition, from
      ZeRO or FSDP, was saved as if it were the weight.
    fix: |
      If DeepSpeed's global_step folder exists, rebuild the model from it:
      zdoctor consolidate CHECKPOINT
      Under FSDP, save again with a full state dict. Do not pass ignore_mismatched_sizes=True: the model would run on random weights.

  - id: tensor-constructor
    fault: loader
    when:
      - "new_empty(): argument 'size'"
      - "in new_tensor ... new_empty() received an invalid combination of arguments"
    cause: >-
      While a ZeRO-3 model is being built, zero.Init replaces torch.Tensor(...) with a constructor
      that takes only a size. Code that passes it values fails, as SAM's pixel_mean and pixel_std
      do. No file is involved.
    fix: |
      Write torch.tensor, in lower case, wherever values are passed:
        mean = torch.tensor(pixel_mean, dtype=torch.float32).view(-1, 1, 1)
      If the module then loads its own weights, gather it for that, on every rank:
        import deepspeed
        with deepspeed.zero.GatheredParameters(list(module.parameters()), modifier_rank=0):
            module.load_state_dict(state_dict)

  - id: device-map
    fault: loader
    when:
      - "DeepSpeed Zero-3 is not compatible with"
    cause: >-
      A ZeRO-3 config is active, and from_pretrained was also asked to place the model itself. Only
      one of the two can.
    fix: |
      For training, leave out device_map (and low_cpu_mem_usage, if the message names it).
      For inference, run with plain python and no DeepSpeed config. This shows what turns it on:
      zdoctor check CHECKPOINT --for inference

  - id: vocabulary
    fault: config
    mismatch: vocabulary
    replaces: [vllm-embedding]
    cause: >-
      The saved embedding or head has another number of tokens than the model that was built to
      load it. Usually a token, such as a pad token, was added for training; if other layers
      differ too, the base model is another. The shapes are whole, so no partitioning is involved.
    fix: |
      For a full model, set vocab_size in config.json to the saved number of rows, and use the tokenizer from training. For an adapter, resize the base model before loading it:
        model.resize_token_embeddings(saved_rows)
      Do not pass ignore_mismatched_sizes=True: the whole embedding would become random.

  - id: zero-vocabulary
    fault: loader
    when:
      - "shape '[-1, 0]' is invalid"
    settled: {empty: empty-weights, misshapen: config-disagrees}
    cause: >-
      The model's vocab_size became 0. Some transformers releases read it from the partitioned,
      empty embedding when they resized it under ZeRO-3, and then saved the 0 in config.json.
    fix: |
      Upgrade transformers, or restore the size after resizing:
        model.config.vocab_size = len(tokenizer)
      Use the padded size if you passed pad_to_multiple_of. Correct vocab_size in any config.json that the run saved.

  # Files that cannot be read

  - id: disk-full
    fault: resources
    when:
      - "No space left on device"
      - "Disk quota exceeded"
      - "PytorchStreamWriter failed writing"
      - "inline_container.cc ... unexpected pos <number> vs"
    cause: >-
      A write failed, nearly always because a disk or a quota is full. A save that was under way is
      incomplete.
    fix: |
      Free some space, but check the newest checkpoint before you delete an older one:
      zdoctor check CHECKPOINT

  - id: lfs-pointer
    fault: files
    when:
      - "WeightsUnpickler error: Unsupported operand 118"
      - "invalid load key, 'v'"
      - "without having git-lfs installed"
    replaces: [weights-only, converter-weights-only, damaged-torch-file, not-safetensors]
    cause: >-
      The weights file is a Git LFS pointer: a few lines of text that stand in for the data.
      weights_only has nothing to do with it.
    fix: |
      Fetch the real files, in the folder that you cloned:
        git lfs install && git lfs pull

  - id: not-safetensors
    fault: files
    when:
      - "Error while deserializing header: header too large"
    replaces: [damaged-safetensors]
    cause: >-
      The file does not start as a safetensors file does. It is a Git LFS pointer, a web page from
      a failed download, or another format under this name.
    fix: |
      Find the file, then run git lfs pull or copy it again:
      zdoctor check CHECKPOINT

  - id: damaged-safetensors
    fault: files
    when:
      - "Error while deserializing header"
      - "InvalidHeaderDeserialization"
      - "MetadataIncompleteBuffer"
      - "incomplete metadata, file not fully covered"
    cause: >-
      A safetensors file is empty, cut short or garbled. A save or copy was interrupted, several
      nodes wrote the same file (save_on_each_node on a shared disk), or an adapter was saved under
      ZeRO-3 with nothing in it.
    fix: |
      Copy the file again from its source. If DeepSpeed's global_step folder is there, rebuild it:
      zdoctor repair CHECKPOINT

  - id: damaged-torch-file
    fault: files
    when:
      - "failed finding central directory"
      - "not a ZIP archive"
      - "PytorchStreamReader failed reading"
      - "PytorchStreamReader failed locating file data"
      - "WeightsUnpickler error: Unsupported operand <number>"
      - "more bytes. The file might be corrupted"
      - "serialization.py, line <number>, in load ... [Errno 22] Invalid argument"
      - "serialization.py, line <number>, in load ... EOFError"
      - "serialization.py, line <number>, in load ... invalid load key"
      - "serialization.py, line <number>, in load ... pickle data was truncated"
    # 149 opens a sound pickle of protocol 4, which the weights_only reader lacks.
    unless: ["Unsupported operand 149"]
    replaces: [weights-only, converter-weights-only]
    cause: >-
      A .pt or .bin file is cut short, damaged or in another format, and PyTorch does not name it.
      Rarely, a sound file fails like this when many ranks read it at once from a network disk.
    fix: |
      Find the file, then copy it again or go back to an earlier checkpoint:
      zdoctor check CHECKPOINT --deep

  - id: missing-shard
    fault: files
    when:
      - "No such file or directory: ... -of-<number>.safetensors"
      - "No such file or directory: ... -of-<number>.bin"
    cause: The model's index names a weights file that is not in the folder.
    fix: |
      Copy the missing file. If DeepSpeed's global_step folder is there, rebuild it:
      zdoctor repair CHECKPOINT

  - id: no-weights-file
    fault: files
    when:
      - "Error no file named"
      - "does not appear to have a file named pytorch_model.bin"
      - "does not appear to have a file named model.safetensors"
      - "Cannot find any model weights with"
    cause: >-
      The folder has no weights under a name that the loader reads. A ZeRO-3 run that does not
      gather on save leaves only DeepSpeed's shards.
    fix: |
      Turn the shards into a model folder, and load that:
      zdoctor consolidate CHECKPOINT
      If there is no global_step folder in it, check the path.

  - id: no-format-metadata
    fault: files
    when:
      - "metadata.get('format') ... 'NoneType' object has no attribute 'get'"
      - "does not contain the valid metadata"
    cause: >-
      The safetensors header has no "format" entry, which older transformers releases insist on.
      The weights themselves are not affected.
    fix: |
      Upgrade transformers, or save the file again with the entry:
        from safetensors.torch import load_file, save_file
        save_file(load_file(old_path), new_path, metadata={"format": "pt"})

  - id: no-config
    fault: config
    when:
      - "Should have a `model_type` key in its config.json"
      - "does not appear to have a file named config.json"
      - "Can't find 'adapter_config.json' at"
      - "Can't load tokenizer for"
    cause: >-
      The folder lacks a usable config or tokenizer, or the path is wrong. zero_to_fp32.py writes
      only weights, and copies neither.
    fix: |
      Copy config.json (adapter_config.json for an adapter) and the tokenizer's files beside the weights, from the checkpoint or from the model that training started from. This does it while converting:
      zdoctor consolidate CHECKPOINT

  # Resuming

  - id: world-size
    fault: loader
    when:
      - "Automatic adjustment of ZeRO's optimizer state partitioning"
      - "The checkpoint being loaded used a DP world size of"
    replaces: [missing-ranks, no-model-file, other-trainables]
    cause: >-
      The run is being resumed on another number of GPUs than saved it, and ZeRO's files are cut
      for that number.
    fix: |
      Resume on the same number of GPUs, or from a copy that is cut for the new number:
      zdoctor reshard CHECKPOINT resharded --ranks 4

  - id: no-model-file
    fault: ambiguous
    when:
      - "assert len(self.ckpt_list) > 0"
    replaces: [missing-ranks]
    settled: {shards_damaged: missing-ranks, no_shards: saved-only-model, shards_sound: other-stage}
    cause: >-
      DeepSpeed found no model file for this rank. The job has another ZeRO stage or more ranks than
      the run that saved it, or a node lacks the other nodes' files.
    fix: |
      This says which, given the job's own number of ranks and its config:
      zdoctor check CHECKPOINT --for resume --ranks 4 --launch-config ds_config.json

  - id: other-optimizer-files
    fault: ambiguous
    when:
      - "in _get_all_zero_checkpoint_state_dicts ... No such file or directory"
    replaces: [missing-ranks]
    settled: {shards_damaged: missing-ranks, shards_sound: other-precision}
    cause: >-
      DeepSpeed did not find this rank's optimizer file. The file is missing, or the job has another
      precision than the run that saved it, which changes the file's name.
    fix: |
      This names any missing file, and compares the job's config with the save:
      zdoctor check CHECKPOINT --for resume --launch-config ds_config.json

  - id: no-resumable-state
    fault: files
    when:
      - "Can't find a valid checkpoint at"
      - "No valid checkpoint found in output directory"
    settled: {no_shards: saved-only-model, resumable: other-folder}
    cause: >-
      The folder has nothing to resume from. It was saved with save_only_model, or its global_step
      folder was deleted or not copied, or the path is another folder than checkpoint-N.
    fix: |
      Give this the run folder. It names the newest checkpoint that can be resumed:
      zdoctor check CHECKPOINT --for resume

  - id: resume-without-latest
    fault: files
    when:
      - "[deepspeed] failed to resume from checkpoint"
      - "Unable to find latest file at ... if trying to load latest checkpoint please ensure"
      - "Invalid for universal checkpoint: ... does not exist"
    replaces: [no-latest]
    settled: {resumable: other-folder}
    cause: >-
      DeepSpeed loaded nothing, because the file named latest is missing. A script that does not
      stop at this starts training afresh.
    fix: |
      This gives the command that writes the file again:
      zdoctor check CHECKPOINT --for resume

  - id: unfinished-save
    fault: files
    when:
      - "No such file or directory: ... trainer_state.json'"
      - "No such file or directory: ... scheduler.pt'"
      - "No such file or directory: ... scheduler.bin'"
      - "in load_from_json ... JSONDecodeError"
      - "in _load_rng_state ... PytorchStreamReader failed"
      - "in _load_rng_state ... EOFError"
    replaces: [damaged-torch-file]
    settled: {resumable: other-folder}
    cause: >-
      A file that the Trainer or accelerate writes after the shards is missing or cut short, so the
      job was probably stopped while it saved.
    fix: |
      Give this the run folder. It names the newest checkpoint that can be resumed:
      zdoctor check CHECKPOINT --for resume

  - id: frozen-not-in-save
    fault: loader
    when:
      - "in load_module_state_dict ... Missing key(s) in state_dict"
    replaces: [missing-weights, new-head, wrapped-model]
    cause: >-
      The resume asked for every weight, and the checkpoint lacks some. A LoRA run saves no frozen
      weights, so there that is normal. Otherwise the model has changed since the save.
    fix: |
      For LoRA, upgrade transformers, which then loads leniently. In a script of your own:
        engine.load_checkpoint(path, load_module_strict=False)
      Do that only if every missing name is a frozen weight, since those are then not restored.

  - id: other-trainables
    fault: loader
    when:
      - "curr_param.data.copy_(saved_param.data) ... must match the size of tensor"
      - "current.data.copy_(src_tensor.data) ... must match the size of tensor"
      - "in _rigid_load_state_dict ... must match the size of tensor"
      - "in _load_legacy_checkpoint ... must match the size of tensor"
      - "saved_frozen_params[name].data ... KeyError"
      - "failed to find frozen ... in named params"
      - "in load_checkpoint ... loaded state dict has a different number of parameter groups"
      - "in load_checkpoint ... parameter group that doesn't match the size of optimizer's group"
    replaces: [unshown-missing, stored-tied-head]
    settled: {state_damaged: damaged-state}
    cause: >-
      The job trains other parameters than the run that saved the checkpoint, or groups them
      otherwise: something was frozen or unfrozen, the LoRA settings or the vocabulary changed, or
      sub_group_size did. The optimizer's state fits only the same parameters.
    fix: |
      Resume with the settings that it was saved with. To train other parameters, start a new run from the weights:
      zdoctor consolidate CHECKPOINT

  - id: other-zero-state
    fault: loader
    when:
      - "in load_checkpoint ... KeyError: 'base_optimizer_state'"
      - "in load_checkpoint ... KeyError: 'fp32_flat_groups'"
      - "in load_checkpoint ... KeyError: 'optimizer_state_dict'"
      - "in load_checkpoint ... Empty ds_version in checkpoint"
    settled: {shards_damaged: damaged-shards, shards_sound: other-stage}
    cause: The optimizer's files are of another ZeRO stage than the job.
    fix: |
      This compares the two, and gives the command that cures it:
      zdoctor check CHECKPOINT --for resume --launch-config ds_config.json

  - id: broken-moment
    fault: ambiguous
    when:
      - "KeyError: 'exp_avg'"
      - "KeyError: 'exp_avg_sq'"
      - "/optim/ ... KeyError: 'momentum'"
      - "/optim/ ... KeyError: 'betas'"
      - "exp_avg.lerp_( ... must match the size of tensor"
      - "exp_avg_sq.mul_(beta2) ... must match the size of tensor"
    settled: {state_damaged: damaged-state, resumable: other-optimizer}
    cause: >-
      The optimizer stepped with state that lacks one of its moments or settings, or has another size.
      After a resume, the checkpoint is damaged or was saved by another optimizer.
    fix: |
      This examines the saved state:
      zdoctor check CHECKPOINT --for resume --deep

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

  # Converting

  - id: missing-ranks
    fault: files
    when:
      - "of '*_optim_states.pt' under"
      - "The following zero checkpoints paths are missing"
      - "No such file or directory: ... _optim_states.pt"
      - "No such file or directory: ... _model_states.pt"
    settled: {shards_sound: sound-shards}
    cause: >-
      The folder does not hold exactly one set of files for each rank. With too few, each node
      probably saved to its own disk, or the save was cut short. With too many, files of an earlier
      run are mixed in, or the run was model-parallel.
    fix: |
      This names the ranks that are missing or left over:
      zdoctor check CHECKPOINT
      Copy the other nodes' files into the folder, or name their folders with --shards. To resume, every node needs every file.

  - id: no-optimizer-files
    fault: files
    when:
      - "can't find *_optim_states.pt files in directory"
      - "can't find *_model_states.pt files in directory"
      - "can't find model states file at"
    settled: {shards_sound: sound-shards}
    cause: >-
      The tag folder lacks its rank files. Under ZeRO-3 the *_optim_states.pt files hold the only
      copy of the trained weights; below stage 3, *_model_states.pt holds a copy too.
    fix: |
      Restore the files from the other nodes or a backup, or use another checkpoint. This shows what is left:
      zdoctor check CHECKPOINT

  - id: missing-tag
    fault: files
    when:
      - "zero_to_fp32.py, line ... FileNotFoundError: Directory ... doesn't exist"
      - "FileNotFoundError: Directory ... global_step<number>' doesn't exist"
    cause: >-
      The save that was asked for, by a tag or by the file named latest, is not there. It was
      deleted, renamed or not copied.
    fix: |
      This lists the saves that exist; name one of them with --tag:
      zdoctor check CHECKPOINT

  - id: no-latest
    fault: converter
    when:
      - "Unable to find 'latest' file at"
    unless:
      - "if trying to load latest checkpoint please ensure"
    cause: >-
      zero_to_fp32.py wants the folder that holds the file named latest. It was given the run
      folder above it or the global_step folder below it, or latest was not copied.
    fix: |
      Give it checkpoint-N, or pass --tag. This takes any of the three folders:
      zdoctor consolidate CHECKPOINT

  - id: shared-tensors
    fault: converter
    when:
      - "Some tensors share memory"
    cause: >-
      Both names of a tied weight were handed to safetensors, which refuses two names for the same
      memory. The checkpoint is not damaged.
    fix: |
      Convert without --safe_serialization, or let zdoctor store the tie as transformers does:
      zdoctor consolidate CHECKPOINT

  - id: converter-output
    fault: converter
    when:
      - "Parent directory ... pytorch_model.bin does not exist"
      - "zero_to_fp32.py, line ... Parent directory ... does not exist"
      - "zero_to_fp32.py, line ... FileExistsError"
      - "zero_to_fp32.py, line ... NotADirectoryError"
      - "zero_to_fp32.py, line ... Is a directory"
      - "Is a directory: ... pytorch_model.bin"
    cause: >-
      Since DeepSpeed 0.15.3, zero_to_fp32.py's second argument is a folder; before, it was a file.
      The call and the script disagree about that.
    fix: |
      Give a current script a new, existing folder, or convert with:
      zdoctor consolidate CHECKPOINT

  - id: converter-layout
    fault: converter
    when:
      - "is not a model state checkpoint"
      - "does not support AutoEP"
    cause: >-
      zero_to_fp32.py met files of a layout that it does not read, usually the experts of a
      DeepSpeed MoE model, which are saved apart from the other weights.
    fix: |
      Keep every file. Use ds_to_universal.py for AutoEP; otherwise load the checkpoint with DeepSpeed and save the model from there. This names the layout:
      zdoctor check CHECKPOINT

  - id: not-zero
    fault: converter
    when:
      - "is not a zero checkpoint"
    cause: >-
      The optimizer file holds no ZeRO state, so zero_to_fp32.py does not apply. A run without ZeRO
      keeps its weights whole in the model file.
    fix: |
      Check that this is the folder you meant. Without ZeRO, for a file that you trust:
        state_dict = torch.load("mp_rank_00_model_states.pt", map_location="cpu", weights_only=False)["module"]

  - id: converter-version
    fault: converter
    when:
      - "KeyError: 'shared_params'"
      - "KeyError: 'param_shapes'"
      - "unknown zero stage"
      - "zero_to_fp32.py, line ... KeyError"
      - "zero_to_fp32.py, line ... exceeds dimension size"
    settled: {shards_damaged: damaged-shards}
    cause: >-
      This zero_to_fp32.py does not understand the checkpoint: the two come from different DeepSpeed
      releases, or the script is too old for its stage or its parameter groups.
    fix: |
      Try the script that was saved beside the checkpoint, or a current one, or:
      zdoctor consolidate CHECKPOINT

  - id: converter-weights-only
    fault: converter
    when:
      - "zero_to_fp32.py, line ... Weights only load failed"
    replaces: [weights-only, converter-imports]
    cause: >-
      This zero_to_fp32.py predates PyTorch 2.6, which refuses the DeepSpeed objects in a rank file
      by default. The file is not damaged.
    fix: |
      Use the script of DeepSpeed 0.16 or later, or convert without unpickling anything:
      zdoctor consolidate CHECKPOINT

  - id: converter-imports
    fault: converter
    when:
      - "zero_to_fp32.py, line ... object has no attribute"
      - "zero_to_fp32.py, line ... No module named"
      - "zero_to_fp32.py, line ... Can't get attribute"
    cause: >-
      zero_to_fp32.py unpickles every object in the checkpoint, so it needs DeepSpeed and the
      training project's classes as they were. One is missing or has changed.
    fix: |
      Put the training code on PYTHONPATH, or convert without Python:
      zdoctor consolidate CHECKPOINT

  - id: element-count
    fault: ambiguous
    when:
      - "numels out of <number> - something is wrong"
    settled: {shards_damaged: damaged-shards, shards_sound: sound-shards}
    cause: >-
      The shards hold another number of values than their list of parameters calls for. Either they
      come from different saves, or the script is from 2021 and miscounts the padding.
    fix: Do not remove the check from the script, since the weights would come out shifted.

  - id: weights-only
    fault: loader
    when:
      - "Weights only load failed"
      - "WeightsUnpickler error: Unsupported global"
    cause: >-
      Since PyTorch 2.6, torch.load refuses by default any object that is not a tensor, such as the
      LossScaler in DeepSpeed's files. That is no sign of damage.
    fix: |
      Upgrade to DeepSpeed 0.16 or later. In your own code, and only for a file that you trust, since loading it can run code:
        state = torch.load(path, map_location="cpu", weights_only=False)

  - id: universal-info
    fault: converter
    when:
      - "universal_checkpoint_info state is missing"
    cause: ds_to_universal.py looks for a record that most trainers never write.
    fix: Run ds_to_universal.py again with --inject_missing_state.

  - id: openrlhf-tie
    fault: loader
    when:
      - "mismatch keys {'base_model.model.lm_head.weight'}"
      - "mismatch keys {'lm_head.weight'}"
    cause: >-
      While saving, OpenRLHF took a tied lm_head for a missing weight; under PEFT its exception for
      ties missed the longer name.
    fix: |
      Upgrade OpenRLHF. If the run left a global_step folder, the weights can be had from it:
      zdoctor consolidate CHECKPOINT

  # Running

  - id: vllm-empty-file
    fault: files
    when:
      - "in load_model ... Attempted to load weight (torch.Size([0]))"
    replaces: [vllm-live-weights]
    settled: {empty: empty-weights}
    cause: >-
      vLLM read an empty tensor from the model folder, which was saved under ZeRO-3 without being
      gathered.
    fix: |
      Keep every global_step folder, and rebuild the weights from it:
      zdoctor repair CHECKPOINT

  - id: vllm-live-weights
    fault: loader
    when:
      - "Attempted to load weight (torch.Size([0]))"
    settled: {empty: empty-weights}
    cause: >-
      vLLM was handed an empty tensor. During training, that is a ZeRO-3 parameter that was sent
      without being gathered.
    fix: |
      Train with ZeRO-2, or gather each parameter on every rank while it is sent:
        for name, parameter in model.named_parameters():
            with deepspeed.zero.GatheredParameters([parameter]):
                vllm_model.load_weights([(name, parameter.data)])
      If vLLM was loading a saved folder, look at that:
      zdoctor check CHECKPOINT

  - id: vllm-embedding
    fault: ambiguous
    when:
      - "loaded_weight.shape[output_dim] == self.org_vocab_size"
      - "weight_loader ... exceeds dimension size (0)"
    settled: {empty: empty-weights, flat: flat-weights, misshapen: config-disagrees, sound: sound-for-vllm}
    cause: >-
      vLLM got a weight of another size than config.json calls for. It was saved empty under ZeRO-3,
      or tokens were added, or a trainer sent it without gathering it.
    fix: >-
      Empty weights must be rebuilt from the shards. For added tokens, correct vocab_size in
      config.json.

  - id: not-a-matrix
    fault: ambiguous
    when:
      - "'weight' must be 2-D"
      - "weight should have at least three dimensions"
      - "but got weight of shape [0]"
      - "size mismatch, got input ... vec (0)"
    settled: {empty: empty-weights, flat: flat-weights, whole: partitioned-at-run-time}
    cause: >-
      A weight is empty or flat when the model runs. Most often a ZeRO-3 config is still active, and
      partitions a model that no DeepSpeed engine gathers: at inference, or a second model such as
      a teacher. Otherwise the weights were saved without being gathered, or FSDP has flattened them.
    fix: >-
      If the files are whole, run inference with plain python and no DeepSpeed config, and give a
      second model its own deepspeed.initialize.

  - id: inflight-parameters
    fault: loader
    when:
      - "still have inflight params"
      - "Cannot partition a param in flight"
      - "tracing error at step <number>"
    cause: >-
      ZeRO-3 fetched parameters ahead for the modules that earlier steps ran, and this step did not
      run them: a branch was skipped, or generation came between training steps. No file is at fault.
    fix: |
      Upgrade DeepSpeed, whose current releases tolerate parameters in flight. Otherwise run the same modules in every step, or turn fetching ahead off under zero_optimization:
        "stage3_prefetch_bucket_size": 0
      ZeRO-2 has no such limit, if the model fits.

  - id: recomputed-empty
    fault: loader
    when:
      - "recomputed metadata: {'shape': torch.Size([0])"
    cause: >-
      Non-reentrant gradient checkpointing compared a weight from the forward pass with the same
      weight after ZeRO-3 had partitioned it again.
    fix: |
      Use the reentrant kind:
        model.gradient_checkpointing_enable(gradient_checkpointing_kwargs={"use_reentrant": True})

  - id: ranks-disagree
    fault: loader
    when:
      - "Detected a disagreement on list"
      - "Detected mismatch between collectives on ranks"
      - "Is there a distributed collective mismatch in your code?"
    cause: >-
      The ranks took different paths through the code. Under ZeRO-3 each module's weights are
      gathered from all ranks, so all must run the same modules in the same order.
    fix: |
      Give every rank the same number of batches. Where a batch skips a module, run it on a dummy input:
        hidden = hidden + 0 * vision_tower(dummy_images).sum()
      Pass synced_gpus=True to generate, and save on every rank, not only on rank 0.

  # Memory

  - id: gpu-memory-building
    fault: resources
    when:
      - "module.py, line <number>, in _apply ... out of memory. Tried to allocate"
      - ", in _configure_distributed_model ... out of memory"
      - ", in from_pretrained ... out of memory. Tried to allocate"
      - ", in _load_pretrained_model ... out of memory. Tried to allocate"
      - ", in set_module_tensor_to_device ... out of memory"
    replaces: [gpu-memory]
    cause: >-
      The GPU filled up while the model was being loaded or moved, so activations play no part. If
      you meant to use ZeRO-3, the model was probably built whole on each GPU before the config was
      active.
    fix: |
      Create the training arguments first, and leave out device_map, .cuda() and .to(device):
        args = TrainingArguments(output_dir="out", deepspeed="zero3.json")
        model = AutoModelForCausalLM.from_pretrained(name)
      Without the Trainer, build the model inside deepspeed.zero.Init(). This shows whether its partitions can fit:
      zdoctor estimate config.json --gpus 8

  - id: gpu-memory-states
    fault: resources
    when:
      - ", in _create_fp32_partitions ... out of memory"
      - ", in initialize_optimizer_states ... out of memory"
      - ", in _configure_zero_optimizer ... out of memory"
      - "adam.py, line ... out of memory"
      - "adamw.py, line ... out of memory"
    replaces: [gpu-memory]
    cause: >-
      The GPU filled up in the optimizer, whose state takes 12 bytes for each trained parameter. A
      smaller batch will hardly help.
    fix: |
      Use a higher ZeRO stage or more GPUs, offload the optimizer to the CPU, or train fewer parameters. This compares the stages:
      zdoctor estimate config.json --gpus 8

  - id: gpu-memory
    fault: resources
    when:
      - "CUDA out of memory"
      - "HIP out of memory"
      - "NPU out of memory"
      - "XPU out of memory"
      - "CUDA error: out of memory"
      - "Cuda failure 2 'out of memory'"
      - "torch.OutOfMemoryError"
      - "torch.cuda.OutOfMemoryError"
      - "CUBLAS_STATUS_ALLOC_FAILED"
    cause: >-
      A GPU ran out of memory. That does not mean that ZeRO-3 failed to shard: it partitions
      weights, gradients and optimizer state, but never activations, which grow with batch size and
      sequence length. The other usual cause is a model built whole on each GPU before the ZeRO-3
      config was active.
    fix: |
      Lower the batch size on each GPU or the sequence length, and turn on gradient checkpointing. Then lower stage3_max_live_parameters, or offload to the CPU.
      Create TrainingArguments before calling from_pretrained, and leave out device_map.
      These show what the model states need, and whether a saved run was partitioned:
      zdoctor estimate config.json --gpus 8
      zdoctor inspect CHECKPOINT

  - id: converter-memory
    fault: resources
    when:
      - "zero_to_fp32.py, line ... MemoryError"
      - "zero_to_fp32.py, line ... allocate memory"
      - "Processing zero checkpoint ... Killed"
    replaces: [host-memory]
    cause: zero_to_fp32.py ran out of the host's memory.
    fix: |
      This streams the weights in a fixed amount of memory:
      zdoctor consolidate CHECKPOINT

  - id: host-memory
    fault: resources
    fallback: true
    when:
      - "DefaultCPUAllocator: can't allocate memory"
      - "[Errno 12] Cannot allocate memory"
      - "Out of memory: Killed process"
      - "oom-kill"
      - "oom_kill"
      - "OOMKilled"
      - "exits with return code = -9"
      - "Signal 9 (SIGKILL) received"
    cause: >-
      The host ran out of memory, or the job was killed, which usually means the same. Each rank
      may have loaded a whole model before the ZeRO-3 config was active, or the offloaded state is
      too large.
    fix: |
      Create TrainingArguments before calling from_pretrained. With offload, use more hosts or offload less. This shows what each host needs:
      zdoctor estimate config.json --gpus 8 --deepspeed-config ds_config.json

  - id: hang
    fault: ambiguous
    fallback: true
    when:
      - "Watchdog caught collective operation timeout"
      - "milliseconds before timing out"
      - "Some NCCL operations have failed or timed out"
      - "Timed out waiting <number>ms for"
      - "failed to pass monitoredBarrier"
      - "watchdog got stuck"
      - "in fetch_sub_module ... KeyboardInterrupt"
    cause: >-
      Some ranks waited for one that never came. It took another path through the code, or had
      fewer batches, or died, or lost the network. Under ZeRO-3 every forward pass and every save
      needs all ranks.
    fix: |
      Look for an earlier error in the other ranks' logs. If there is none, give every rank the same number of batches, save on every rank and not only on rank 0, and pass synced_gpus=True to generate. Where a batch skips a module, run it on a dummy input:
        hidden = hidden + 0 * vision_tower(dummy_images).sum()
      A longer timeout helps only if one rank is merely slow.

  # Names

  - id: wrapped-names
    fault: files
    when: [$unexpected]
    naming: '^module(\.|in)|_orig_mod|_forward_module\.|_wrapped_module\.'
    cause: >-
      The saved names carry a wrapper's prefix, such as _orig_mod. from torch.compile or module.
      from DeepSpeed, so they match nothing in the model. A loader that only warns runs on random
      weights.
    fix: |
      Rename them in place:
      zdoctor repair CHECKPOINT
      Do not pass strict=False: it hides the error and loads nothing.

  - id: wrapped-model
    fault: loader
    fallback: true
    when: [$missing]
    naming: '^(module|_orig_mod)\.'
    cause: >-
      The weights are being loaded into a wrapper, such as DistributedDataParallel or torch.compile,
      whose names have a prefix that the file's do not.
    fix: Load the weights first, and wrap or compile the model afterwards.

  - id: adapter-as-model
    fault: files
    when: [$unexpected]
    naming: '^base_model(\.model\.|in)|\.lora_[AB]\.|\.base_layer\.'
    unless: ["loading state_dict for Peft"]
    cause: >-
      The file holds a PEFT model's weights under PEFT's names, and was loaded as a plain model.
      Weights whose names do not match are left random.
    fix: |
      From DeepSpeed's shards, write an adapter for PeftModel.from_pretrained, or a merged model:
      zdoctor consolidate CHECKPOINT
      zdoctor consolidate CHECKPOINT --merge-lora

  - id: empty-adapter
    fault: files
    when:
      - "Found missing adapter keys while loading the checkpoint"
    cause: >-
      The adapter file lacks weights that PEFT looks for: it was saved empty under ZeRO-3, or under
      other names. PEFT only warns, and those layers run as in the base model.
    fix: |
      Rebuild the adapter from DeepSpeed's shards:
      zdoctor repair CHECKPOINT
      If the file is sound, load it onto the same model class that it was trained on.

  - id: fused-experts
    fault: files
    when: [$unexpected, "KeyError: '<names>"]
    naming: 'experts\.(gate_up_proj|down_proj)'
    cause: >-
      The experts are stored fused, as transformers 5 holds them in memory. transformers 4 reads one
      tensor for each expert, and leaves them random.
    fix: |
      Load with transformers 5, or write the model from the shards under the names that both read:
      zdoctor consolidate CHECKPOINT

  - id: multimodal-names
    fault: files
    fallback: true
    when: ["KeyError: '<names>", "There is no module or parameter named '<names>"]
    naming: '^(model\.)?language_model(\.(model\.)?(embed_tokens|layers|norm)\.|in)'
    cause: >-
      The model was saved under the newer names for multimodal models, and the loader, usually an
      older vLLM, knows the earlier ones. The values are not affected.
    fix: |
      Upgrade vLLM, or write the model from the shards under the names that save_pretrained uses:
      zdoctor consolidate CHECKPOINT

  - id: stored-tied-head
    fault: files
    fallback: true
    when:
      - "params_dict[ ... KeyError: 'lm_head.weight'"
      - "in load_weights ... KeyError: 'lm_head.weight'"
      - "There is no module or parameter named 'lm_head'"
    cause: >-
      The file stores lm_head.weight, and vLLM's model has no such weight, probably because the
      config ties it to the embedding.
    fix: |
      Upgrade vLLM, or write the model from the shards, which leaves a tied head out:
      zdoctor consolidate CHECKPOINT

  - id: dropped-weights
    fault: files
    when: ["Removed shared tensor {<names>"]
    naming: '^(?!.*(lm_head|embed|wte|shared|predictions\.decoder|proj_out|output\.weight))'
    cause: >-
      Ordinary weights were left out of the save. Under ZeRO, parameters can look as if they shared
      memory, and the saver took them for ties.
    fix: |
      Keep every global_step folder, and rebuild the weights from it:
      zdoctor repair CHECKPOINT
      Next time save with trainer.save_model() on every rank, or pass safe_serialization=False.

  - id: ordinary-mismatch
    fault: unrelated
    fallback: true
    mismatch: ordinary
    settled: {misshapen: config-disagrees}
    cause: >-
      Both shapes are real, so no partitioning is involved. The model was built with other sizes
      than the one that was saved: another number of labels, LoRA rank, base model or quantization.
    fix: >-
      Build the model with the settings that it was saved with. Pass ignore_mismatched_sizes=True
      only for a head that you mean to train anew, since it makes those weights random.

  - id: missing-weights
    fault: ambiguous
    fallback: true
    when: [$missing]
    naming: '^(?!.*(classifier|score\.|pooler\.|qa_outputs|v_head|value_head|position_ids|inv_freq)|(fc|head)\.)'
    replaces: [new-head]
    settled: {empty: empty-weights, incomplete: incomplete-files, sound: other-model}
    cause: >-
      The loader found no values for some of the model's weights; if it carried on, they are random.
      Either the file lacks them or names them differently, or another model class was built than
      was saved.
    fix: >-
      Load with the class that config.json names. For a LLaVA LoRA model, a missing mm_projector is
      expected, and comes from non_lora_trainables.bin.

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

  # Notices that many sound runs print. They explain no crash.

  - id: not-gathered
    fault: config
    fallback: true
    when:
      - "Saving the full checkpoint instead, use zero_to_fp32.py to recover weights"
      - "Did not save the model ... stage3_gather_16bit_weights_on_model_save is False"
    unless: [$traceback]
    cause: >-
      The DeepSpeed config does not gather the weights on save, which is the default, so the run
      saved shards in place of a loadable model. Nothing is lost while they are kept.
    fix: |
      Turn the shards into a model folder:
      zdoctor consolidate CHECKPOINT
      Next time set stage3_gather_16bit_weights_on_model_save to true.

  - id: changing-paths
    fault: ambiguous
    fallback: true
    when: ["Invalidate trace cache @ step"]
    unless: [$traceback]
    cause: >-
      A step ran other modules than the step before, which alone is harmless. If the job hangs after
      it, the ranks took different batches or paths, and ZeRO-3 waits for all of them at each module.
    fix: |
      If it hangs, give every rank the same number of batches. Where a batch skips a module, run it on a dummy input:
        hidden = hidden + 0 * vision_tower(dummy_images).sum()

  - id: tie-removed
    fault: unrelated
    fallback: true
    when: ["Removed shared tensor {<names>"]
    unless: [$traceback]
    cause: >-
      An embedding or head was stored once for two names. That is harmless if the config ties them.
    fix: |
      This confirms that nothing is missing:
      zdoctor check CHECKPOINT

  - id: new-head
    fault: unrelated
    fallback: true
    when: [$missing]
    unless: [$traceback]
    cause: >-
      Only a task head or a buffer is missing, which is normal when a base model is loaded for a new
      task.
    fix: Train the head before you use the model. If it was trained, load the folder that holds it.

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
