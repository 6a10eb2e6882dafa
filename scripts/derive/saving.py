"""Marks each row with what save_pretrained makes of its tensor."""

from __future__ import annotations

import collections
from types import SimpleNamespace
from typing import Any

import torch
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import (
    PrefixChange,
    WeightConverter,
    WeightRenaming,
    rename_source_key,
    revert_weight_conversion,
)

from . import formula as f
from .rows import Description, Row
from .values import Config

LEVELS = ("vision_model", "text_model")
"""transformers 4 had these above a lone tower."""


def mark(description: Description) -> list[str]:
    """Returns the facts about other names that a loader accepts."""
    models = [(prefix[:-1], _hollow(instance)) for prefix, instance, _ in description.models]
    root = models[0][1]
    root.named_modules = lambda *_, **__: iter(models)
    conversions = get_model_conversion_mapping(root, add_legacy=False)
    reverse = [one.reverse_transform() for one in conversions[::-1] if not isinstance(one, PrefixChange)]
    renamings = [one for one in reverse if isinstance(one, WeightRenaming)]
    converters = [one for one in reverse if isinstance(one, WeightConverter)]
    groups: dict[str, list[Row]] = collections.defaultdict(list)
    operations: dict[str, list[tuple[str, int]]] = {}
    for row in description.rows:
        saved, pattern = rename_source_key(row.name, renamings, converters, reverse=True)
        if pattern is not None:
            groups[saved].append(row)
            converter = next(one for one in converters if pattern in one.source_patterns)
            operations[saved] = [(type(step).__name__, getattr(step, "dim", -1)) for step in converter.operations]
        elif saved != row.name:
            row.marks["saved"] = saved
    for saved, rows in groups.items():
        _mark_converted(root, rows, operations[saved], saved)
    renames = [one for one in conversions if isinstance(one, WeightRenaming) and not isinstance(one, PrefixChange)]
    return _former_levels(description, models, conversions) + [fact for one in renames for fact in _on_loading(one)]


def _on_loading(rename: Any) -> list[str]:
    """Saving does not always undo these, so published names can differ from the saved ones."""
    scope = rename.scope_prefix and rename.scope_prefix + "."
    places = [] if scope is None else dict.fromkeys([f"{rename.base_model_prefix}.{scope}".removeprefix("."), scope])
    cells = [f"to {rename.target_patterns[0]}".strip(), *(f"under {place}".strip() for place in places)]
    return [" ; ".join(["load " + pattern.replace("*.", r".*\."), *cells]) for pattern in rename.source_patterns]


def _hollow(instance: Any) -> Any:
    """An object of the real class with no layers, which is all that the conversions look at."""
    config = instance.attributes.get("config")
    model = instance.cls.__new__(instance.cls)
    torch.nn.Module.__init__(model)
    model.config = SimpleNamespace(
        model_type=instance.cls.config_class.model_type if not isinstance(config, Config) else config.cls.model_type
    )
    return model


def _mark_converted(root: Any, rows: list[Row], steps: list[tuple[str, int]], saved: str) -> None:
    """Only conversions that cut or join runs of whole rows are described, since the others move values."""
    stacked = steps in ([("SplitModulelist", 0)], [("Chunk", 1), ("SplitModulelist", 0)])
    # Parts are known to be equal only where the rows are a multiple of something.
    equal = f.is_op(rows[0].shape, "list") and f.is_op(rows[0].shape.args[0], "*")
    if stacked or (equal and steps == [("Chunk", 0)]):
        whole = torch.arange(12).reshape(1, 12, 1) if stacked else torch.arange(12)
        pieces = revert_weight_conversion(root, {rows[0].name: whole})
        names = sorted(pieces, key=lambda name: int(pieces[name].min()))
        for row in rows:
            row.marks["experts" if stacked else "split"] = [
                _starred(name, saved) if stacked else name for name in names
            ]
    elif steps == [("Concatenate", 0)]:
        names = list(dict.fromkeys(row.name for row in rows))
        [(joined, values)] = revert_weight_conversion(
            root, {name: torch.tensor([at]) for at, name in enumerate(names)}
        ).items()
        for row in rows:
            row.marks["joined"] = (joined, values.tolist().index(names.index(row.name)))
    else:
        for row in rows:
            row.shape = f.unknown("values that are moved on saving")


def _starred(name: str, saved: str) -> str:
    parts, place = name.split("."), saved.split(".").index("*")
    return ".".join([*parts[:place], "*", *parts[place + 1 :]])


def _former_levels(description: Description, models: list[tuple[str, Any]], conversions: list[Any]) -> list[str]:
    levels = []
    for change in (one for one in conversions if isinstance(one, PrefixChange)):
        if change.prefix_to_remove in LEVELS and not change.model_prefix:
            scope = getattr(change, "scope_prefix", None) or ""
            base = models[0][1].base_model_prefix
            module, tower = next(pair for pair in models if pair[0].removeprefix(base).removeprefix(".") == scope)
            holders = [model for name, model in models if name != module and module.startswith(name and name + ".")]
            # A model's own tower was that level itself.
            if not holders or type(holders[-1]).__module__ != type(tower).__module__:
                levels.append(f"formerly {module and module + '.'}{change.prefix_to_remove}.")
        elif change.prefix_to_add or change.prefix_to_remove == "model":
            description.rows.append(Row((), "any", f.unknown("published names with another prefix")))
    return levels
