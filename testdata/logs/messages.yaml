# Short messages for each signature, written and labelled by a model. "none" must match nothing.
empty-weights:
  - "copying a param with shape torch.Size([0]) from checkpoint"
  - "size mismatch for wte.weight: copying a param with shape torch.Size([1]) from checkpoint, the shape in current model is torch.Size([50257, 768]).\nsize mismatch for ln_f.bias: copying a param with shape torch.Size([1]) from checkpoint, the shape in current model is torch.Size([768])."
  - "ValueError: Trying to set a tensor of shape torch.Size([0]) in \"weight\" (which has shape torch.Size([32000, 4096])), this looks incorrect."
  - "ValueError: 448 LoRA tensor(s) have invalid shape"
partitioned-target:
  - "size mismatch for image_encoder.pos_embed: copying a param with shape torch.Size([1, 64, 64, 1280]) from checkpoint, the shape in current model is torch.Size([0]).\nYou may consider adding `ignore_mismatched_sizes=True` in the model `from_pretrained` method."
  - "ValueError: Trying to set a tensor of shape torch.Size([4096, 8]) in \"weight\" (which has shape torch.Size([0])), this look incorrect."
  - "- Qformer.bert.embeddings.LayerNorm.weight: found shape torch.Size([768]) in the checkpoint and torch.Size([0]) in the model instantiated"
  - "lm_head.weight | MISMATCH | Reinit due to size mismatch - ckpt: torch.Size([67, 16]) vs model:torch.Size([0])"
flat-weights:
  - "ValueError: Trying to set a tensor of shape torch.Size([136249344]) in \"weight\" (which has shape torch.Size([152064, 3584])), this look incorrect."
tensor-constructor:
  - "TypeError: new_empty(): argument 'size' (position 1) must be tuple of ints, not list"
device-map:
  - "ValueError: DeepSpeed Zero-3 is not compatible with `low_cpu_mem_usage=True` or with passing a `device_map`."
vocabulary:
  - "size mismatch for lm_head.weight: copying a param with shape torch.Size([32001, 4096]) from checkpoint, the shape in current model is torch.Size([32000, 4096])."
  - "ValueError: Trying to set a tensor of shape torch.Size([128258, 4096]) in \"weight\" (which has shape torch.Size([128256, 4096])), this looks incorrect."
zero-vocabulary:
  - "RuntimeError: shape '[-1, 0]' is invalid for input of size 131040000"
disk-full:
  - "RuntimeError: [enforce fail at inline_container.cc:603] . unexpected pos 704 vs 598"
lfs-pointer:
  - "_pickle.UnpicklingError: invalid load key, 'v'."
not-safetensors:
  - "SafetensorError: Error while deserializing header: HeaderTooLarge"
damaged-safetensors:
  - "SafetensorError: Error while deserializing header: InvalidHeaderDeserialization"
  - "SafetensorError: Error while deserializing header: MetadataIncompleteBuffer"
damaged-torch-file:
  - "RuntimeError: PytorchStreamReader failed reading zip archive: not a ZIP archive"
  - "File \"torch/serialization.py\", line 1549, in load\nEOFError: Ran out of input"
missing-shard:
  - "FileNotFoundError: [Errno 2] No such file or directory: 'out/pytorch_model-00003-of-00007.bin'"
no-weights-file:
  - "OSError: Error no file named pytorch_model.bin, tf_model.h5, model.ckpt.index or flax_model.msgpack found in directory out."
no-format-metadata:
  - "    if metadata.get(\"format\") not in [\"pt\", \"tf\", \"flax\", \"mlx\"]:\nAttributeError: 'NoneType' object has no attribute 'get'"
no-config:
  - "OSError: out does not appear to have a file named config.json."
missing-ranks:
  - "ValueError: Expected 16 of '*_optim_states.pt' under 'out/global_step9' but found 8 files."
  - "The following zero checkpoints paths are missing: ['out/zero_pp_rank_8_mp_rank_00_optim_states.pt']"
no-optimizer-files:
  - "FileNotFoundError: can't find *_optim_states.pt files in directory 'out/global_step9'"
missing-tag:
  - "FileNotFoundError: Directory 'out/global_step9' doesn't exist"
no-latest:
  - "ValueError: Unable to find 'latest' file at ./latest"
shared-tensors:
  - "Some tensors share memory, this will lead to duplicate memory on disk"
converter-output:
  - "RuntimeError: Parent directory out/pytorch_model.bin does not exist."
converter-layout:
  - "NotImplementedError: zero_to_fp32 does not support AutoEP ZeRO-3 partition-native checkpoints."
not-zero:
  - "ValueError: a_optim_states.pt is not a zero checkpoint"
converter-version:
  - "KeyError: 'shared_params'"
  - "ValueError: unknown zero stage 1"
  - "File \"zero_to_fp32.py\", line 121, in convert\nRuntimeError: start (81) + length (768) exceeds dimension size (96)."
converter-weights-only:
  - "File \"zero_to_fp32.py\", line 153, in parse_optim_states\n_pickle.UnpicklingError: Weights only load failed.\nWeightsUnpickler error: Unsupported global: GLOBAL deepspeed.runtime.fp16.loss_scaler.LossScaler"
converter-imports:
  - "File \"zero_to_fp32.py\", line 105, in parse_model_states\nAttributeError: 'ModelArguments' object has no attribute 'quantization_bit'"
element-count:
  - "ValueError: consumed 60492288 numels out of 60506624 - something is wrong"
weights-only:
  - "Weights only load failed. WeightsUnpickler error: Unsupported operand 149"
  - "Weights only load failed. WeightsUnpickler error: Unsupported global: GLOBAL deepspeed.runtime.fp16.loss_scaler.LossScaler"
world-size:
  - "Automatic adjustment of ZeRO's optimizer state partitioning with a new world size is not currently supported."
universal-info:
  - "AssertionError: Required universal_checkpoint_info state is missing in checkpoint."
openrlhf-tie:
  - "AssertionError: mismatch keys {'base_model.model.lm_head.weight'}"
vllm-empty-file:
  - "File \"default_loader.py\", line 455, in load_model\nAssertionError: Attempted to load weight (torch.Size([0])) into parameter (torch.Size([1280]))"
vllm-live-weights:
  - "AssertionError: Attempted to load weight (torch.Size([0])) into parameter (torch.Size([1280, 3, 2, 14, 14]))"
vllm-embedding:
  - "assert loaded_weight.shape[output_dim] == self.org_vocab_size"
not-a-matrix:
  - "RuntimeError: ‘weight’ must be 2-D"
  - "RuntimeError: size mismatch, got input (512), mat (512x4096), vec (0)"
inflight-parameters:
  - "RuntimeError: still have inflight params [<bound method Init._convert_to_deepspeed_param"
recomputed-empty:
  - "recomputed metadata: {'shape': torch.Size([0]), 'dtype': torch.bfloat16}"
ranks-disagree:
  - "RuntimeError: Detected a disagreement on list length between rank0 and rank1"
gpu-memory-building:
  - "File \"module.py\", line 927, in _apply\ntorch.OutOfMemoryError: CUDA out of memory. Tried to allocate 448.00 MiB."
gpu-memory-states:
  - "File \"fused_adam.py\", line 155, in step\ntorch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.74 GiB."
gpu-memory:
  - "File \"rope.py\", line 9, in _apply_rotary\nCUDA out of memory. Tried to allocate 2.00 GiB"
  - "Saving the full checkpoint instead, use zero_to_fp32.py to recover weights\nRuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\nWatchdog caught collective operation timeout"
converter-memory:
  - "Processing zero checkpoint 'out/global_step9'\nKilled"
host-memory:
  - "[launch.py:325:sigkill_handler] ['python', 'train.py'] exits with return code = -9"
hang:
  - "RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 1800000ms for recv operation to complete"
wrapped-names:
  - "Missing key(s) in state_dict: \"conv.weight\".\nUnexpected key(s) in state_dict: \"module.conv.weight\"."
  - "Some weights of the model checkpoint at out were not used when initializing LlamaForCausalLM: ['_orig_mod.lm_head.weight']"
wrapped-model:
  - "Missing key(s) in state_dict: \"module.conv.weight\".\nUnexpected key(s) in state_dict: \"conv.weight\"."
adapter-as-model:
  - "Unexpected key(s) in state_dict: \"base_model.model.lm_head.weight\"."
empty-adapter:
  - "UserWarning: Found missing adapter keys while loading the checkpoint: ['a.lora_A.default.weight']"
fused-experts:
  - "KeyError: 'layers.0.mlp.experts.down_proj'"
multimodal-names:
  - "KeyError: 'language_model.embed_tokens.weight'"
stored-tied-head:
  - "ValueError: There is no module or parameter named 'lm_head' in Gemma3ForCausalLM"
  - "    param = params_dict[name]\nKeyError: 'lm_head.weight'"
dropped-weights:
  - "Removed shared tensor {'lm_head.weight', 'model.layers.3.mlp.up_proj.weight'} while saving."
ordinary-mismatch:
  - "size mismatch for score.weight: copying a param with shape torch.Size([1, 768]) from checkpoint, the shape in current model is torch.Size([3, 768]).\nsize mismatch for score.bias: copying a param with shape torch.Size([1]) from checkpoint, the shape in current model is torch.Size([3]).\nYou may consider adding `ignore_mismatched_sizes=True` in the model `from_pretrained` method."
  - "size mismatch for model.embed_tokens.weight: copying a param with shape torch.Size([32000, 5120]) from checkpoint, the shape in current model is torch.Size([32000, 4096])."
  - "size mismatch for q_proj.weight: copying a param with shape torch.Size([8388608, 1]) from checkpoint, the shape in current model is torch.Size([4096, 4096])."
  - "size mismatch for cls_token: copying a param with shape torch.Size([768]) from checkpoint, the shape in current model is torch.Size([1, 1, 768])."
  - "size mismatch for scale: copying a param with shape torch.Size([]) from checkpoint, the shape in current model is torch.Size([10])."
  - "size mismatch for activation_post_process.min_val: copying a param with shape torch.Size([64]) from checkpoint, the shape in current model is torch.Size([32])."
missing-weights:
  - "Some weights of LlavaLlamaForCausalLM were not initialized from the model checkpoint at base and are newly initialized: ['model.mm_projector.0.bias']"
unshown-mismatch:
  - "You may consider adding `ignore_mismatched_sizes=True` in the model `from_pretrained` method."
unshown-missing:
  - "KeyError: 'lm_head.weight'"
unshown-converter:
  - "RuntimeError: start (81) + length (768) exceeds dimension size (96)."
not-gathered:
  - "stage3_gather_16bit_weights_on_model_save=false. Saving the full checkpoint instead, use zero_to_fp32.py to recover weights"
changing-paths:
  - "Invalidate trace cache @ step 12: expected module 3, but got module 7"
tie-removed:
  - "Removed shared tensor {'lm_head.weight'} while saving."
new-head:
  - "Some weights of BertForSequenceClassification were not initialized from the model checkpoint at bert and are newly initialized: ['classifier.bias', 'classifier.weight']"
  - "score.weight | MISSING |"
none:
  - "RuntimeError: mat1 and mat2 shapes cannot be multiplied (8x512 and 768x10)"
  - "TypeError: unsupported operand type(s) for +: 'int' and 'str'"
  - "FileNotFoundError: [Errno 2] No such file or directory: 'data/train-00000-of-00001.parquet'"
  - "Saving the full checkpoint instead, use zero_to_fp32.py to recover weights\nTraceback (most recent call last):\nKeyError: 'labels'"
  - "File \"train.py\", line 40, in main\nAttributeError: 'ModelArguments' object has no attribute 'rank'"
  - "HTTPError: 431 Request header too large"
  - "FileNotFoundError: Directory 'images' doesn't exist"
  - "RuntimeError: PytorchStreamReader failed locating file constants.pkl: file not found"
resume-without-latest:
  - "Unable to find latest file at out/latest, if trying to load latest checkpoint please ensure this file exists"
no-model-file:
  - "in check_ckpt_list\n    assert len(self.ckpt_list) > 0\nAssertionError"
no-resumable-state:
  - "ValueError: No valid checkpoint found in output directory (out)"
broken-moment:
  - "state[\"exp_avg_sq\"])\nKeyError: 'exp_avg_sq'"
batch-sizes:
  - "AssertionError: Check batch related parameters. train_batch_size is not equal to micro_batch_per_gpu * gradient_acc_step * world_size 16 != 2 * 2 * 3"
