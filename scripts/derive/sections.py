"""Finds out by trial what a config makes of its sections, which its constructor's source hardly shows."""

from __future__ import annotations

import copy
import dataclasses
import functools
import json
from typing import Any

from transformers import PreTrainedConfig

BOOKKEEPING = {field.name for field in dataclasses.fields(PreTrainedConfig)}


def _fields(config: PreTrainedConfig) -> dict[str, Any]:
    names = [field.name for field in dataclasses.fields(config) if field.name not in BOOKKEEPING]
    return {name: value for name, value in config.to_dict().items() if name in names}


def _made(cls: Any, section: str, fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of the config, or of one of its sections. Empty if the constructor refuses."""
    try:
        config = cls(**copy.deepcopy(fields))
        return _fields(getattr(config, section) if section else config)
    except Exception:  # A constructor may refuse a config in any way.
        return {}


@functools.cache
def defaults_within(outer: Any, name: str, inner: Any) -> dict[str, Any]:
    """The defaults that a config gives one of its sections, in place of that section's own."""
    found: dict[str, Any] = {}
    stated: dict[str, Any] = {}
    # A second width shows a default that the section would otherwise have worked out to be the same.
    for _ in range(2):
        given = _made(outer, name, {name: {"model_type": inner.model_type, **stated}})
        own = _made(inner, "", {**found, **stated})
        found.update((key, value) for key, value in given.items() if key in own and value != own[key])
        stated = {"hidden_size": 2 * given["hidden_size"]} if type(given.get("hidden_size")) is int else {}
    return found


def when_absent(outer: Any) -> list[str]:
    """For each section, what stands for it in a file that lacks it, and the top-level fields that it then takes."""
    facts = []
    for name in outer.sub_configs:
        usual = _made(outer, name, {})
        if not usual:
            continue
        inner = type(getattr(outer(), name))
        needed = dict(usual)
        for key in usual:
            fewer = {other: value for other, value in needed.items() if other != key}
            needed = fewer if _made(inner, "", fewer) == usual else needed
        tried = [key for key, value in usual.items() if _other(value) != value]
        changed = {key: _made(outer, name, {key: _other(usual[key])}) for key in tried}
        taken = [key for key in tried if changed[key].get(key) == _other(usual[key])]
        refused = [key for key in usual if not changed.get(key)]
        if len(taken) + len(refused) >= len(usual) - 1 and "hidden_size" in taken:
            taken = [key for key in usual if key in taken or key in refused] + list(inner.attribute_map)
        text = json.dumps({"model_type": inner.model_type, **needed})
        if " ; " not in text and "Infinity" not in text:
            facts.append(f"absent {name} ; {text} ; {' '.join(taken)}".removesuffix(" ; "))
    return facts


def _other(value: Any) -> Any:
    return not value if isinstance(value, bool) else (2 * value or 1) if isinstance(value, (int, float)) else value
