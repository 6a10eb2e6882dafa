"""Replaces the rows of a model that an Auto class builds with one line, so that it may be of any type."""

from __future__ import annotations

import copy
import re
from typing import Any

from . import saving
from .formula import Formula
from .interpreter import Interpreter
from .row import Row
from .rows import Description
from .table import Table
from .values import Auto, Instance, Opaque, Path

BUILDERS = ("AutoModel", "AutoModelForCausalLM", "AutoModelForSeq2SeqLM", "AutoModelForImageTextToText")


def nested(description: Description) -> Description:
    """A section stays tied to its usual type unless every model that is built from it is that type's own."""
    result = copy.copy(description)
    result.rows = list(description.rows)
    autos = [(prefix, model, path, model.auto) for prefix, model, path in description.nested if model.auto]
    for section in sorted({auto.section for *_, auto in autos}):
        if any(section.startswith(outer) for outer in result.free_sections):
            continue
        found = [(prefix, model, path, auto) for prefix, model, path, auto in autos if auto.section == section]
        saved = [_saved_prefix(description, *one) for one in found]
        if None in saved or not all(auto.builder in BUILDERS for *_, auto in found):
            continue
        for (prefix, _, path, auto), other in zip(found, saved):
            own = _below(result.rows, prefix, path)
            marks = {"model": auto.builder, **({"saved": f"{other}*"} if other != prefix else {})}
            result.rows.insert(
                result.rows.index(own[0]), Row(path, prefix + "*", Formula("field", section + "model_type"), marks)
            )
            result.rows = [row for row in result.rows if row not in own]
        result.free_sections = (*result.free_sections, section)
    return result


def own_facts(description: Description, facts: list[str]) -> list[str]:
    """Which levels a nested model once had is for its own table to say."""
    theirs = tuple(f"formerly {row.name[:-1]}" for row in description.rows if "model" in row.marks)
    return [fact for fact in facts if not fact.startswith(theirs)]


def _below(rows: list[Row], prefix: str, path: Path) -> list[Row]:
    return [row for row in rows if (row.name + ".").startswith(prefix) and row.path[: len(path)] == path]


def _saved_prefix(outer: Description, prefix: str, model: Instance | Opaque, path: Path, auto: Auto) -> str | None:
    """None if the outer model, or its config, makes anything else of the nested one than it is on its own."""
    rows = _below(outer.rows, prefix, path)
    saved = saving.renamed(outer, prefix + "any").removesuffix("any")
    if not rows or any("open" in row.marks for row in rows):
        return None
    if isinstance(model, Opaque):
        return saved
    run = Interpreter()
    config = run.open_config(
        type(outer.run.open_sections[auto.section]), outer.run.open_sections[auto.section], auto.section
    )
    alone = Description(run, run.construct(model.cls, [config], {}))
    saving.mark(alone)
    moved = [Row(row.path[len(path) :], row.name, row.shape, row.marks) for row in rows]
    table = Table()
    own = _lines(table, alone.rows, alone, "", "")
    read = set(re.findall(r"[\w.]+", " ".join([*own, *table.lets]))) & run.defaults.keys()
    same_defaults = all(outer.run.defaults.get(name) == run.defaults[name] for name in read)
    return saved if same_defaults and own == _lines(table, moved, outer, prefix, saved) else None


def _lines(table: Table, rows: list[Row], description: Description, prefix: str, saved: str) -> tuple[str, ...]:
    """The rows as a table would have them, without the two prefixes."""

    def bare(row: Row) -> Row:
        def without(name: str) -> str:
            return name[len(saved) :] if name.startswith(saved) else "elsewhere"

        marks: dict[str, Any] = {
            key: value for key, value in sorted(row.marks.items()) if key not in ("tokens", "saved")
        }
        marks.update((key, list(map(without, marks[key]))) for key in ("experts", "split") if key in marks)
        if "joined" in marks:
            marks["joined"] = (without(marks["joined"][0]), marks["joined"][1])
        if not marks.keys() & {"experts", "split", "joined"}:
            marks["saved"] = without(row.marks.get("saved", row.name))
        if "tied" in marks:
            marks["tied"] = marks["tied"].removeprefix(prefix)
        return Row(row.path, row.name.removeprefix(prefix), row.shape, marks)

    return table.lines(list(map(bare, rows)), description, "")
