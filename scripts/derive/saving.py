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
)

from . import conversions
from . import formula as f
from .conversions import Converted
from .published import as_published
from .row import Row
from .rows import Description
from .values import Config

LEVELS = ("vision_model", "text_model")
"""transformers 4 had these above a lone tower."""


def mark(description: Description) -> list[str]:
    """Returns the facts about other names that a loader accepts."""
    models = _models(description)
    root = models[0][1]
    changes = get_model_conversion_mapping(root, add_legacy=False)
    renamings, converters = _reversed(changes)
    groups: dict[str, list[Row]] = collections.defaultdict(list)
    operations: dict[str, list[Any]] = {}
    for row in description.rows:
        saved, pattern = rename_source_key(row.name, renamings, converters, reverse=True)
        if pattern is not None:
            groups[saved].append(row)
            converter = next(one for one in converters if pattern in one.source_patterns)
            operations[saved] = converter.operations
        elif published(description, saved) != row.name:
            row.marks["saved"] = published(description, saved)
    for saved, rows in groups.items():
        conversions.mark(Converted(root, rows, operations[saved], saved, description))
    # Saving does not always undo these, so published names can differ from the saved ones.
    renames = [one for one in changes if isinstance(one, WeightRenaming) and not isinstance(one, PrefixChange)]
    return _former_levels(description, models, changes) + [
        fact for one in renames for fact in _rename_facts("load", one)
    ]


def on_saving(description: Description) -> list[str]:
    """The renames themselves, for the tensors that no row names."""
    changes = get_model_conversion_mapping(_models(description)[0][1], add_legacy=False)
    return [fact for one in _reversed(changes)[0] for fact in _rename_facts("save", one)]


def renamed(description: Description, name: str) -> str:
    changes = get_model_conversion_mapping(_models(description)[0][1], add_legacy=False)
    return published(description, rename_source_key(name, _reversed(changes)[0], [], reverse=True)[0])


def published(description: Description, saved: str) -> str:
    return as_published(description.models[0][1].cls, saved)


def _models(description: Description) -> list[tuple[str, Any]]:
    models = [(prefix[:-1], _hollow(instance)) for prefix, instance, _ in description.models]
    models[0][1].named_modules = lambda *_, **__: iter(models)
    return models


def _reversed(changes: list[Any]) -> tuple[list[Any], list[Any]]:
    reverse = [one.reverse_transform() for one in changes[::-1] if not isinstance(one, PrefixChange)]
    return [one for one in reverse if isinstance(one, WeightRenaming)], [
        one for one in reverse if isinstance(one, WeightConverter)
    ]


def _rename_facts(word: str, rename: Any) -> list[str]:
    scope = rename.scope_prefix and rename.scope_prefix + "."
    places = [] if scope is None else dict.fromkeys([f"{rename.base_model_prefix}.{scope}".removeprefix("."), scope])
    cells = [f"to {rename.target_patterns[0]}".strip(), *(f"under {place}".strip() for place in places)]
    return [" ; ".join([word + " " + pattern.replace("*.", r".*\."), *cells]) for pattern in rename.source_patterns]


def _hollow(instance: Any) -> Any:
    """An object of the real class with no layers, which is all that the conversions look at."""
    config = instance.attributes.get("config")
    model = instance.cls.__new__(instance.cls)
    torch.nn.Module.__init__(model)
    model.config = SimpleNamespace(
        model_type=instance.cls.config_class.model_type if not isinstance(config, Config) else config.cls.model_type
    )
    return model


def _former_levels(description: Description, models: list[tuple[str, Any]], changes: list[Any]) -> list[str]:
    levels = []
    for change in (one for one in changes if isinstance(one, PrefixChange)):
        if change.prefix_to_remove in LEVELS and not change.model_prefix:
            scope = getattr(change, "scope_prefix", None) or ""
            base = models[0][1].base_model_prefix
            module, tower = next(pair for pair in models if pair[0].removeprefix(base).removeprefix(".") == scope)
            holders = [model for name, model in models if name != module and module.startswith(name and name + ".")]
            # A model's own tower was that level itself.
            if not holders or type(holders[-1]).__module__ != type(tower).__module__:
                levels.append(f"formerly {module and module + '.'}{change.prefix_to_remove}.")
        elif change.prefix_to_remove == "language_model" and change.scope_prefix is None:
            # A language model can be loaded from the files of the multimodal one that it is a part of.
            levels += ["formerly model.language_model."] * any(name == "model" for name, _ in models)
        elif change.prefix_to_add == "language_model":
            levels += [r"load ^model\.(?!language_model\.) ; to language_model."] * (change.scope_prefix is None)
        elif change.prefix_to_add == "timm_model" and change.scope_prefix is not None:
            continue
        elif change.prefix_to_add or change.prefix_to_remove == "model":
            description.rows.append(Row((), "any", f.unknown("published names with another prefix")))
    return levels
