"""Leaves a submodel open where it cannot be derived, so that the rest of its model can be."""

from __future__ import annotations

import copy

from . import formula as f
from .row import Row
from .rows import Description

FOREIGN = ("TimmWrapperModel", "TimmBackbone")


def first_gap(rows: list[Row]) -> str:
    """The first thing about the rows that is not modelled, if any."""
    terms = [
        term
        for row in rows
        for term in (row.shape, *(getattr(step, "count", getattr(step, "condition", None)) for step in row.path))
    ]
    return next(
        (part.args[0] for term in terms for part in f.parts(f.substitute(term, {})) if part.op == "unknown"), ""
    )


def opened(description: Description, only_foreign: bool) -> Description:
    """The innermost submodels with a gap have one row each. The model's own body is never one of them."""
    result = copy.copy(description)
    body = description.models[0][1].cls.base_model_prefix + "."
    for prefix, model, path in reversed(description.models[1:]):
        own = [row for row in result.rows if row.name.startswith(prefix) and row.path[: len(path)] == path]
        has_gap = not only_foreign and prefix != body and first_gap([row for row in own if "open" not in row.marks])
        if model.cls.__name__ in FOREIGN or has_gap:
            result.rows = [row for row in result.rows if row not in own]
            result.rows.append(Row(path, prefix + "*", None, {"open": True}))
    return result
