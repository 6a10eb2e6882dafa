"""Builds real models on the meta device, and finds where a table differs from them."""

from __future__ import annotations

import copy
import random
import re
from collections.abc import Iterator
from typing import Any

import torch
from transformers.core_model_loading import revert_weight_conversion

from .evaluation import Model, Shapes
from .published import as_published

Case = dict[str, Any]
"""`config`, `in_memory` and `tied`, and `on_disk` with the names in `unsaved` left out."""

REPEATS = re.compile(r"(layers?|depth|blocks|experts)$")
WIDTHS = re.compile(r"(size|dim|dims|sizes|width|channels|rank|embd|inner|heads)$|^d_")
GEOMETRY = re.compile(r"kernel|patch|window|stride|image_size|merge|group|chunk")

_BERT = {"model_type": "bert"}
_DECODER = {**_BERT, "is_decoder": True, "add_cross_attention": True}
STARTS: dict[str, dict[str, Any]] = {
    "autoformer informer time_series_transformer": {"prediction_length": 12},
    "hunyuan_v1_dense hunyuan_v1_moe hunyuan_vl_text ministral": {"head_dim": 64},
    "hunyuan_vl": {"text_config": {"head_dim": 64}},
    "idefics3 smolvlm": {"pad_token_id": 0},
    "esm wav2vec2-bert wav2vec2-conformer": {"vocab_size": 40},
    "chameleon": {"vocabulary_map": {"<image>": 1}},
    "dots1": {"n_shared_experts": 1, "n_routed_experts": 4, "num_experts_per_tok": 2},
    "nemotron": {"num_key_value_heads": 8},
    "lfm2_moe": {"num_hidden_layers": 4, "layer_types": ["conv", "full_attention"] * 2},
    "emu3": {"vocabulary_map": {"<image>": 1}},
    "granite4_vision": {
        "text_config": {"model_type": "granite"},
        "downsample_rate": "1/2",
        "deepstack_layer_map": [[-1, 0]],
    },
    "dbrx": {"attn_config": {"rope_theta": 1e4}},
    "encoder-decoder": {"encoder": _BERT, "decoder": _DECODER},
    "vision-encoder-decoder": {"encoder": {"model_type": "vit"}, "decoder": _DECODER},
    "speech-encoder-decoder": {"encoder": {"model_type": "wav2vec2"}, "decoder": _DECODER},
    "vision-text-dual-encoder": {"vision_config": {"model_type": "vit"}, "text_config": _BERT},
}
"""Fields without which these types build no model."""


def usual(config_class: Any) -> Any:
    return config_class(
        **copy.deepcopy(
            next((start for types, start in STARTS.items() if config_class.model_type in types.split()), {})
        )
    )


def configs(start: dict[str, Any], rng: random.Random, sparse: bool, boldest: bool) -> Iterator[dict[str, Any]]:
    """Changed configs, the boldest first, since a constructor may refuse any of them."""
    for share in (1.0, 0.5, 0.25, 0.1, 0.0)[0 if boldest else 1 :]:
        yield _changed(copy.deepcopy(start), rng, share, sparse)
    yield start


def flattened(config: dict[str, Any], facts: list[str]) -> dict[str, Any]:
    """The config as older files have it: without its sections, and with the fields that they take at the top."""
    flat = dict(config)
    for first, _, *taken in (fact.split(" ; ") for fact in facts):
        section = flat.pop(first.split()[1], None) or {}
        flat.update((key, section[key]) for key in "".join(taken).split() if key in section)
    return flat


def _changed(section: dict[str, Any], rng: random.Random, share: float, sparse: bool) -> dict[str, Any]:
    for key in list(section):
        value, chosen = section[key], rng.random() < share
        is_width = WIDTHS.search(key) and not GEOMETRY.search(key)
        if isinstance(value, dict):
            _changed(value, rng, share * (not key.startswith(("rope", "id2", "label2"))), sparse)
        elif type(value) is int and value > 4 and REPEATS.search(key):
            section[key] = min(value, 8 if key.endswith("experts") else 4)
            section.update(
                {
                    name: items[: section[key] - 1] + items[-1:]
                    for name, items in section.items()
                    if isinstance(items, list) and len(items) == value
                }
            )
        elif chosen and sparse and key != "model_type" and not REPEATS.search(key):
            del section[key]
        elif chosen and type(value) is bool:
            section[key] = not value
        elif chosen and is_width and (value is None or type(value) is int):
            section[key] = 96 if value is None else value * (2 if key.endswith("heads") else rng.choice([2, 4]))
        elif chosen and is_width and isinstance(value, list) and all(type(item) is int for item in value):
            section[key] = [item * 2 for item in value]
    return section


def record(cls: Any, config: dict[str, Any]) -> Case:
    with torch.device("meta"):
        model = cls(cls.config_class.from_dict(cls.config_class._decode_special_floats(copy.deepcopy(config))))
    state = model.state_dict(keep_vars=True)
    first: dict[int, str] = {}
    tied = [[name, first[id(tensor)]] for name, tensor in state.items() if first.setdefault(id(tensor), name) != name]
    unsaved = [name for pair in tied for name in pair]
    saved = revert_weight_conversion(
        model, {name: tensor.detach() for name, tensor in state.items() if name not in unsaved}
    )
    saved = {as_published(cls, name): tensor for name, tensor in saved.items()}
    return {"config": config, "in_memory": _shapes(state), "on_disk": _shapes(saved), "unsaved": unsaved, "tied": tied}


def _shapes(state: dict[str, torch.Tensor]) -> Shapes:
    return {name: list(tensor.shape) for name, tensor in state.items()}


def difference(model: Model, case: Case) -> str:
    """Empty if the table gives exactly the case's names, shapes and ties."""
    on_disk: Shapes = {}
    for name, pieces in model.on_disk.items():
        for piece, shape in pieces.items() if name not in case["unsaved"] else ():
            dim = model.joined_along.get(name, 0)
            before = on_disk.get(piece)
            on_disk[piece] = [*shape[:dim], before[dim] + shape[dim], *shape[dim + 1 :]] if before else shape
    in_memory = {name: shape for name, shape in case["in_memory"].items() if not name.startswith(tuple(model.open))}
    for ours, theirs in (model.in_memory, in_memory), (on_disk, case["on_disk"]):
        # The table does not say what open tensors are called on disk.
        for name in [*(() if model.open and ours is on_disk else theirs), *ours]:
            if ours.get(name) != theirs.get(name):
                return f"{name} is {theirs.get(name)}, not {ours.get(name)}"
    unlike = _groups(list(model.ties.items())) ^ _groups([pair for pair in case["tied"] if pair[0] in in_memory])
    return f"the ties of {sorted(min(unlike, key=sorted))[0]} differ" if unlike else ""


def _groups(pairs: list[Any]) -> set[frozenset[str]]:
    groups: set[frozenset[str]] = set()
    for pair in pairs:
        touched = {group for group in groups if not group.isdisjoint(pair)}
        groups = groups - touched | {frozenset(pair).union(*touched)}
    return groups
