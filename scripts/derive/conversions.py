"""Marks the rows that save_pretrained cuts, joins or reorders."""

from __future__ import annotations

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from transformers.core_model_loading import revert_weight_conversion

from . import formula as f
from .published import as_published
from .row import Row
from .rows import Description

STACKED = (["SplitModulelist 0"], ["Chunk 1", "SplitModulelist 0"], ["ErnieSplitAndDecoupleTextVisionExperts"])


@dataclass
class Converted:
    """Rows that go through the same steps together. `saved` is the first name that they get."""

    root: Any
    rows: list[Row]
    steps: list[Any]
    saved: str
    description: Description

    def names(self) -> list[str]:
        return list(dict.fromkeys(row.name for row in self.rows))

    def tried(self, *shape: int) -> dict[str, torch.Tensor]:
        """What becomes of small tensors whose values count up, from each row's to the next."""
        values = torch.arange(len(self.names()) * torch.Size(shape).numel()).reshape(-1, *shape)
        return revert_weight_conversion(self.root, dict(zip(self.names(), values)))

    def in_order(self, *shape: int) -> list[str]:
        pieces = self.tried(*shape)
        return sorted(pieces, key=lambda name: int(pieces[name].min()))

    def field(self, section: str | None, name: str) -> Any:
        """A field of the outermost config's section, or else of that config itself."""
        run, config = self.description.run, self.description.models[0][1].attributes["config"]
        return run.attribute(config.attributes.get(section, config), name)


def mark(group: Converted) -> None:
    kinds = [f"{type(step).__name__} {getattr(step, 'dim', '')}".strip() for step in group.steps]
    first, last = group.steps[0], group.steps[-1]
    if kinds in STACKED:
        _mark_experts(group)
    elif (
        kinds in (["Chunk 0"], ["Chunk 1"])
        and _is_a_multiple(group.rows[0].shape, first.dim)
        and "*" not in group.saved
    ):
        _mark_all(group, split=group.in_order(12, 12), **({"along": first.dim} if first.dim else {}))
    elif kinds in (["Concatenate 0"], ["PermuteForRope", "Concatenate 0"]):
        _mark_joined(group)
    elif kinds in ([f"Concatenate {dim}", f"Interleave {dim}"] for dim in (0, 1)) and len(group.names()) == 2:
        _mark_joined(group)
        _mark_all(group, woven=last.dim)
    elif kinds in (["Interleave 0"], ["Interleave 1"]):
        _mark_all(group, saved=group.saved, woven=first.dim)
    elif kinds == ["Transpose"] and {first.dim0, first.dim1} == _last_two(group.rows[0].shape):
        _mark_all(group, transposed=True, **({} if first.check_dims else {"saved": group.saved}))
    else:
        for row in group.rows:
            row.shape = f.unknown("a conversion that is not modelled")


def _mark_all(group: Converted, **marks: Any) -> None:
    for row in group.rows:
        row.marks.update(marks)


def _mark_experts(group: Converted) -> None:
    """Where two tensors of experts are saved as one list, the second's numbers follow the first's."""
    place = group.saved.split(".").index("*")
    pieces = group.tried(1, 12, 1)
    for row in group.rows:
        own = [name for name in group.in_order(1, 12, 1) if pieces[name].min() // 12 == group.names().index(row.name)]
        own = [as_published(type(group.root), name) for name in own]
        row.marks["experts"] = [
            ".".join([*name.split(".")[:place], "*", *name.split(".")[place + 1 :]]) for name in own
        ]
        if own[0].split(".")[place] != "0":
            row.marks["from"] = f.index(row.shape, 0)


def _mark_joined(group: Converted) -> None:
    group.root.config = SimpleNamespace(**{**vars(group.root.config), "num_attention_heads": 1})
    [(joined, values)] = group.tried(2, 1).items()
    order = list(dict.fromkeys((values.flatten() // 2).tolist()))
    rope = group.steps[0] if type(group.steps[0]).__name__ == "PermuteForRope" else None
    for row in group.rows:
        row.marks["joined"] = (joined, order.index(group.names().index(row.name)))
        if rope and any(part in row.name for part in rope.permute_layer_names):
            row.marks["rotary"] = group.field(rope.subconfig_key, "num_attention_heads")


def _is_a_multiple(shape: Any, dim: int) -> bool:
    """Only then are the parts known to be equal."""
    return f.is_op(shape, "list") and f.is_op(shape.args[dim], "*")


def _last_two(shape: Any) -> set[int]:
    return {len(shape.args) - 2, len(shape.args) - 1} if f.is_op(shape, "list") else set()
