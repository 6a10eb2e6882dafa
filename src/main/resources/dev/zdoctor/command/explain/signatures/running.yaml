# Running

- id: not-a-matrix
  fault: ambiguous
  when:
    - "'weight' must be 2-D"
    - "weight should have at least three dimensions"
    - "but got weight of shape [0]"
    - "size mismatch, got input ... vec (0)"
    - "and max_position_embeddings: 0"
  settled: {empty: empty-weights, flat: flat-weights, whole: partitioned-at-run-time}
  cause: >-
    A weight is empty or flat when the model runs. Most often a ZeRO-3 config is still active, and
    partitions a model that no DeepSpeed engine gathers: at inference, or a second model such as
    a teacher. Otherwise the weights were saved without being gathered, or FSDP has flattened them.
  fix: >-
    If the files are whole, run inference with plain python and no DeepSpeed config, and give a
    second model its own deepspeed.initialize.
  fixWith:
    $diffusers: |
      Build the frozen encoders (the text encoder and the VAE) outside zero.Init, which starts when the Accelerator is made, and prepare only the model that you train:
        text_encoder = CLIPTextModel.from_pretrained(name, subfolder="text_encoder")
        accelerator = Accelerator()
      zero3_init_flag: false and zero3_init_context_manager do not turn it off in current accelerate releases. For inference, run with plain python and no DeepSpeed config.

- id: empty-operand
  fault: ambiguous
  when:
    - "The size of tensor a (0) must match"
    - "must match the size of tensor b (0) at"
    - "mat2 must be a matrix, got 1-D tensor"
    - "is invalid for input of size 0"
    - "cannot reshape tensor of 0 elements"
    - "is out of bounds for dimension 0 with size 0"
    - "Expected weight to be of same shape as normalized_shape"
    - "x<number> and 0x"
    - "and 1x0)"
    - "size mismatch, got <number>, <number>x<number>,0"
    - "Dimension out of range (expected to be in range of [-1, 0], but got 1)"
  with: [$zero3]
  fallback: true
  settled: {empty: empty-weights, flat: flat-weights}
  cause: >-
    An operation met an empty tensor in a ZeRO-3 run. That is usually a weight that was used outside
    its own module's forward pass, where ZeRO-3 does not gather it: in a merge, an average, a copy or
    a parent module. It can also be an empty batch.
  fix: |
    In the forward pass, call the module instead of reading its weight. Elsewhere, gather the weight while you read it, on every rank:
      import deepspeed
      with deepspeed.zero.GatheredParameters([module.weight]):
          weight = module.weight.detach().clone()
    Merge an adapter after training, in a process with no DeepSpeed config.

- id: still-in-use
  fault: loader
  when:
    - "assert not param.ds_active_sub_modules"
    - "Cannot free a ZeRO-3 parameter while it is still active"
    - "Error: {'id': <number>, 'status': 'AVAILABLE'"
  cause: >-
    ZeRO-3 was told to release a weight that a module still uses or has fetched ahead. That happens
    when code gathers weights in the middle of a step: to generate, to save or to send them to vLLM.
    No file is at fault.
  fix: |
    Upgrade DeepSpeed and the trainer. In your own code, gather only between steps, and first release what ZeRO-3 holds, on every rank:
      engine.empty_partition_cache()
    ZeRO-2 has no such limit, if the model fits.

- id: partitioned-twice
  fault: loader
  when:
    - "'status': 'NOT_AVAILABLE', 'numel': 0, 'ds_numel': 0,"
  replaces: [not-fetched]
  cause: >-
    A weight was already empty when ZeRO-3 took it over. Usually it is a copy of a partitioned weight,
    made by copy.deepcopy or by an older PEFT's modules_to_save. No file is at fault.
  fix: Upgrade PEFT and DeepSpeed. In your own code, build a second module instead of copying a partitioned one.

- id: not-fetched
  fault: loader
  when:
    - "assert param.ds_status == ZeroParamStatus."
    - "Error: {'id': <number>, 'status': 'INFLIGHT'"
    - "Error: {'id': <number>, 'status': 'NOT_AVAILABLE'"
    - "expected param {'id':"
    - "expect param.ds_status == ZeroParamStatus."
    - "ds_summary()} already in registry"
    - "'status': ... } already in registry"
    - "attempted to add non-inflight parameter to registry"
    - "'status': ... } expected to be released"
    - "attempted to invalidate already invalid trace"
    - "attempted to record trace when status"
    - "expected trace to be complete"
    - "partitioned_param_coordinator.py ... pop from an empty deque"
  cause: >-
    A module ran before ZeRO-3 had gathered its weights. ZeRO-3 fetches them in the order of earlier
    steps, and lost track: the order changed, as with generation or evaluation between steps, or two
    engines share a weight. No file is at fault.
  fix: |
    Upgrade DeepSpeed. Otherwise run the same modules in the same order in every step, give each model its own weights, or turn fetching ahead off under zero_optimization:
      "stage3_prefetch_bucket_size": 0
    ZeRO-2 has no such limit, if the model fits.

- id: gathered-wrongly
  fault: loader
  when:
    - "Nested GatheredParameters contexts cannot overlap"
    - "Detected in-place modification of ZeRO-3 parameters"
    - "When using GatheredParameters with modifier_rank set, parameters must remain"
  cause: >-
    GatheredParameters was used in a way that would lose a change: twice for the same weight, with no
    modifier_rank, or while the weight was moved to another device.
  fix: Gather each weight once, pass modifier_rank=0 if you change it, and leave it on its device.

- id: unknown-to-zero
  fault: loader
  when:
    - "'Parameter' object has no attribute 'ds_"
    - "'Tensor' object has no attribute 'ds_"
    - "'Parameter' object has no attribute 'partition_numel'"
    - "'Parameter' object has no attribute 'all_gather'"
    - "object has no attribute 'ds_grads_remaining'"
    - "is it possible that the parameters were overwritten after they were initialized"
  cause: >-
    ZeRO-3's code met a weight that it has not partitioned. The weight was added or replaced after
    the engine was made, or the model is not under ZeRO-3 at all. No file is at fault.
  fix: >-
    Add adapters and heads, and resize embeddings, before deepspeed.initialize, accelerator.prepare or
    trainer.train. In a model that is partly partitioned, gather only the weights that have a ds_id.

- id: release-too-old
  fault: loader
  when:
    - "'dict' object has no attribute '_in_forward'"
  cause: This DeepSpeed release's ZeRO-3 predates a change in PyTorch 2.5. No file is at fault.
  fix: Upgrade DeepSpeed.

- id: no-optimizer
  fault: loader
  when:
    - "'DeepSpeedZeRoOffload' object has no attribute"
    - "'DummyOptim' object has no attribute"
    - "zero stage <number> requires an optimizer"
    - "must provide optimizer during init in order to use"
    - "ZeRO inference only makes sense with ZeRO Stage 3"
    - "self.checkpoint_engine.makedirs( ... 'NoneType' object has no attribute 'makedirs'"
  cause: >-
    DeepSpeed's engine was made without an optimizer. Such an engine needs stage 3, and can run a
    model but not train it or save a checkpoint. The Trainer makes one if it evaluates before it trains.
  fix: >-
    To train, pass the optimizer together with the model to deepspeed.initialize or
    accelerator.prepare. To evaluate only, use stage 3 or no DeepSpeed config.

- id: optimizer-wrapped
  fault: loader
  when:
    - "DeepSpeedZeroOptimizer' object has no attribute"
    - "DeepSpeedZeroOptimizer_Stage3' object has no attribute"
  fallback: true
  cause: >-
    The code used ZeRO's optimizer as if it were PyTorch's, or as another DeepSpeed release had it. No
    file is at fault.
  fix: >-
    Upgrade transformers, accelerate and DeepSpeed together. In your own loop, leave the backward pass
    and the step to the engine.

- id: empty-group
  fault: loader
  when:
    - "runtime/zero/stage3.py ... max() arg is an empty sequence"
    - "runtime/zero/stage3.py ... max() iterable argument is empty"
    - "in flatten_dense_tensors_aligned ... expected a non-empty list of Tensors"
    - "self.optimizer.param_groups[0]['params'][0].dtype ... list index out of range"
    - "Unexpected that largest partition is empty"
  cause: >-
    ZeRO was given an optimizer, or one of its groups, with no weight to train. A frozen reference
    model that gets the training config does that. No file is at fault.
  fix: Leave empty groups out of the optimizer, and give a frozen model a DeepSpeed config with no optimizer in it.

- id: backward-in-evaluation
  fault: loader
  when:
    - "backward pass is invalid for module in evaluation mode"
  cause: >-
    In older DeepSpeed releases, ZeRO-3 runs a backward pass only through modules that are in training
    mode, and from_pretrained returns them in evaluation mode.
  fix: Upgrade to DeepSpeed 0.16.3 or later, or put every module in training mode.

- id: reduced-twice
  fault: loader
  when:
    - "Gradient computed twice for this partition"
  cause: >-
    A weight got two gradients in one backward pass, which ZeRO-1 and ZeRO-2 cannot add up. Reentrant
    gradient checkpointing does that to a module that runs twice in a step. No file is at fault.
  fix: |
    Use the other kind:
      model.gradient_checkpointing_enable(gradient_checkpointing_kwargs={"use_reentrant": False})

- id: mixed-types
  fault: loader
  when:
    - "partition_parameters.py ... output tensor must have the same type as input tensor"
    - "in defragment ... AssertionError"
    - "assert len(set(t.dtype for t in tensors)) == 1"
    - "all params in a coalesced bucket must have the same communication dtype"
  cause: >-
    ZeRO-3 packs weights together, and these have different dtypes, such as an fp32 adapter on a bf16
    model. No file is at fault.
  fix: Upgrade DeepSpeed, or load every part of the model in the dtype that the DeepSpeed config trains in.

- id: inflight-parameters
  fault: loader
  when:
    - "still have inflight params"
    - "Cannot partition a param in flight"
    - "tracing error at step <number>"
    - "'status': ... } still in flight"
    - "parameters in the parameter fetch queue to be"
  replaces: [not-fetched]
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
    - "disagreement between rank0 and rank"
  cause: >-
    The ranks took different paths through the code. Under ZeRO-3 each module's weights are
    gathered from all ranks, so all must run the same modules in the same order.
  fix: |
    Give every rank the same number of batches. Where a batch skips a module, run it on a dummy input:
      hidden = hidden + 0 * vision_tower(dummy_images).sum()
    Pass synced_gpus=True to generate, and save on every rank, not only on rank 0.
