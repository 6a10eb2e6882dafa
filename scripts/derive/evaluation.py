"""Evaluates a written table in Python, so that it can be held against transformers before it ships."""

from __future__ import annotations

import functools
import json
import math
import re
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

Shapes = dict[str, list[int]]
FUNCTIONS: dict[str, Any] = {
    **{one.__name__: one for one in (int, float, str, round, sum, min, max, len, range)},
    **{one.__name__: one for one in (math.ceil, math.floor, math.sqrt, math.log2, math.prod)},
    **{
        f"is_{kind.__name__}": functools.partial(lambda kind, value: isinstance(value, kind), kind)
        for kind in (int, float, str, bool, list, dict)
    },
    **{
        name: functools.partial(lambda name, owner, *args: getattr(owner, name)(*args), name)
        for name in ("index", "lower", "strip", "split")
    },
    "dict": lambda *parts: dict(zip(parts[::2], parts[1::2])),
    "set": lambda items: list(dict.fromkeys(items)),
    "slice": lambda items, *bounds: items[slice(*bounds)],
    "flatten": lambda lists: [item for items in lists for item in items],
    "fold": lambda count, first, step: functools.reduce(lambda so_far, at: step(at, so_far), range(count), first),
    "at_layer": lambda table, layer: {int(key): own for key, own in dict(table or ()).items()}.get(int(layer), {}),
    "side": lambda value, axis: value[axis] if isinstance(value, list) else value,
    "shape": lambda value: [len(value), *FUNCTIONS["shape"](value[0])] if isinstance(value, list) else [],
}


@dataclass
class Model:
    in_memory: Shapes = field(default_factory=dict)
    on_disk: dict[str, Shapes] = field(default_factory=dict)
    """By the name in memory. A joined tensor is listed with the rows of each part."""
    joined_along: dict[str, int] = field(default_factory=dict)
    open: list[str] = field(default_factory=list)
    """The prefixes under which any tensor may lie."""
    ties: dict[str, str] = field(default_factory=dict)


@functools.cache
def _compiled(text: str) -> CodeType:
    named = re.sub(r'"[^"]*"|[A-Za-z_][\w.]*\(?', lambda m: m[0] if m[0][0] == '"' else _identifier(m[0]), text)
    return compile(named, "<table>", "eval")


def _identifier(word: str) -> str:
    return "call__" + word if word.endswith("(") else word.replace(".", "__")


class Scope(dict[str, Any]):
    def __init__(self, table: list[str], config: dict[str, Any]) -> None:
        super().__init__({"call__" + name: one for name, one in FUNCTIONS.items()}, call__stated=self.stated)
        self.config = dict(config)
        self.formulas = {m[1]: m[2] for line in table if (m := re.match(r"(?:default|let) (\S+) = ([^;]*)", line))}
        self.formulas.update(in_transformers_4="False", config_from_4="False")
        for first, defaults, *taken in (line.split(" ; ") for line in table if line.startswith("absent ")):
            if config.get(section := first.split()[1]) is None:
                own = {key: config[key] for key in "".join(taken).split() if key in config}
                self.config[section] = {**json.loads(defaults), **own}

    def stated(self, name: str) -> bool:
        *sections, key = name.split(".")
        return key in functools.reduce(lambda holder, part: holder.get(part) or {}, sections, self.config)

    def __missing__(self, word: str) -> Any:
        name = word.replace("__", ".")
        self[word] = (
            functools.reduce(dict.__getitem__, name.split("."), self.config)
            if self.stated(name)
            else self.value(self.formulas[name])
        )
        return self[word]

    def value(self, text: str) -> Any:
        return eval(_compiled(re.sub(r"\b(if|else|and|or|not|in) \(", r"\1  (", text)), self)


def evaluate(text: str, class_name: str, config: dict[str, Any]) -> Model:
    """Raises where the table does not describe the config."""
    top, *blocks = (block.splitlines() for block in text.split("\n\n"))
    scope, model = Scope(top, config), Model()
    own = next(block for block in blocks if block[0].split()[:2] == ["class", class_name])
    for line in map(str.strip, top + own):
        word, _, rest = line.partition(" ")
        if word == "require" and not scope.value(rest.split(" ; ")[0]):
            raise LookupError(rest)
        if word == "use":
            number, _, prefix = rest.partition(" ")
            _run(next(block[1:] for block in blocks if block[0] == f"part {number}"), scope, prefix, model)
    model.ties = {
        alias: source for alias, source in model.ties.items() if source in model.in_memory and source != alias
    }
    for alias, source in model.ties.items():
        model.in_memory[alias] = model.in_memory[source]
    return model


def _run(lines: list[str], scope: Scope, prefix: str, model: Model) -> None:
    starts = [at for at, line in enumerate(lines) if line[2] != " "]
    for start, end in zip(starts, [*starts[1:], len(lines)]):
        line, inner = lines[start].strip(), [line[2:] for line in lines[start + 1 : end]]
        if loop := re.match(r"for (\w) < (.*)", line):
            for scope[loop[1]] in range(scope.value(loop[2])):
                _run(inner, scope, prefix, model)
        elif not line.startswith("if "):
            _row(line.split(" ; "), scope, prefix, model)
        elif scope.value(line[3:]):
            _run(inner, scope, prefix, model)


def _row(cells: list[str], scope: Scope, prefix: str, model: Model) -> None:
    def marked(mark: str) -> list[str]:
        return [cell[len(mark) + 1 :] for cell in cells[2:] if cell.startswith(mark + " ")]

    def number(mark: str) -> int:
        return sum(map(scope.value, marked(mark)))

    def spelled(name: str) -> str:
        return prefix + re.sub(r"\{(.*?)\}", lambda hole: str(scope.value(hole[1])), name)

    if not all(map(scope.value, marked("if"))):
        return
    if "open" in cells:
        return model.open.append(spelled(cells[0])[:-1])
    name, shape = spelled(cells[0]), scope.value(cells[1])
    if not all(type(size) is int for size in shape):
        raise TypeError(f"{name} has the shape {shape}")
    model.in_memory[name] = shape
    if experts := marked("experts"):
        each = [shape[1] // len(experts), *shape[2:]]
        first = number("from")
        model.on_disk[name] = {
            spelled(piece).replace("*", str(first + at)): each for at in range(shape[0]) for piece in experts
        }
    elif pieces := marked("split"):
        dim = number("along")
        each = [*shape[:dim], shape[dim] // len(pieces), *shape[dim + 1 :]]
        model.on_disk[name] = {spelled(piece): each for piece in pieces}
    elif joined := marked("joined"):
        model.on_disk[name] = {spelled(joined[0].split(" ", 1)[1]): shape}
        model.joined_along[name] = number("woven")
    else:
        # Under its own name, save_pretrained leaves a tensor as it is.
        turned = [*shape[:-2], *shape[:-3:-1]] if "transposed" in cells and marked("saved") else shape
        model.on_disk[name] = {spelled([*marked("saved"), cells[0]][0]): turned}
    if marked("tied") and all(map(scope.value, marked("when"))):
        model.ties[name] = spelled(marked("tied")[0])
