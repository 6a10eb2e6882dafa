"""What a constructor's variables hold while the config is still open."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from . import formula as f
from .formula import Formula


@dataclass(frozen=True)
class When:
    condition: Formula
    holds: bool


@dataclass(frozen=True)
class Loop:
    counter: Formula
    count: Any


Path = tuple[When | Loop, ...]
"""The branches and loops that lead to a statement."""


class Absent:
    """What a variable holds on the paths that did not set it."""


ABSENT = Absent()


@dataclass(eq=False)
class Choice:
    """Two values, of which at least one is no formula."""

    condition: Formula
    yes: Any
    no: Any


@dataclass(eq=False)
class Tensor:
    """`shape` is a list formula. `kind` is parameter or buffer for one that is saved."""

    shape: Any
    kind: str = ""
    birth: Path = ()


@dataclass(frozen=True)
class Auto:
    """A model that this Auto class built from a section of the config."""

    builder: str
    section: str


@dataclass(eq=False)
class Opaque:
    """Stands for whatever a statement that is not modelled may have made."""

    reason: str
    auto: Auto | None = None


@dataclass(eq=False)
class Branch:
    condition: Formula
    yes: list[Any] = field(default_factory=list)
    no: list[Any] = field(default_factory=list)


@dataclass(eq=False)
class Repeat:
    loop: Loop
    nodes: list[Any] = field(default_factory=list)


@dataclass(eq=False)
class Items:
    """A list, whose nodes are values, branches and repeats."""

    birth: Path = ()
    nodes: list[Any] = field(default_factory=list)

    def append(self, path: Path, value: Any) -> None:
        nodes = self.nodes
        for step in beyond(path, self.birth):
            last = nodes[-1] if nodes else None
            if isinstance(step, Loop):
                if not (isinstance(last, Repeat) and last.loop == step):
                    nodes.append(Repeat(step))
                nodes = nodes[-1].nodes
            else:
                if not (isinstance(last, Branch) and last.condition is step.condition):
                    nodes.append(Branch(step.condition))
                nodes = nodes[-1].yes if step.holds else nodes[-1].no
        nodes.append(value)

    def is_plain(self) -> bool:
        return not any(isinstance(node, (Branch, Repeat)) for node in self.nodes)

    def walk(self) -> list[tuple[Path, Any, Any]]:
        """Each value, with the path to it and its position."""
        return list(_walk(self.nodes, (), 0))

    def length(self) -> Any:
        return _length(self.nodes)


@dataclass(eq=False)
class Instance:
    """An object of a real class. A container's modules are in `numbered`, or with their names in `named`."""

    cls: Any
    birth: Path
    attributes: dict[str, Any] = field(default_factory=dict)
    numbered: Items = field(default_factory=Items)
    named: Items = field(default_factory=Items)
    auto: Auto | None = None

    def __post_init__(self) -> None:
        self.numbered.birth = self.named.birth = self.birth


@dataclass(eq=False)
class Config(Instance):
    """`section` is where its fields are in config.json, with a trailing dot."""

    section: str = ""


def beyond(path: Path, birth: Path) -> Path:
    shared = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(path, birth)))
    return path[shared:]


def when(condition: Formula, holds: bool) -> When:
    return when(condition.args[0], not holds) if condition.op == "not" else When(condition, holds)


def merge(condition: Any, yes: Any, no: Any) -> Any:
    if f.is_term(yes) and f.is_term(no) or not isinstance(condition, Formula):
        return f.choose(condition, yes, no)
    if condition.op == "not":
        return merge(condition.args[0], no, yes)
    if isinstance(yes, Choice) and yes.condition is condition:
        return merge(condition, yes.yes, no)
    if isinstance(no, Choice) and no.condition is condition:
        return merge(condition, yes, no.no)
    return yes if yes is no else Choice(condition, yes, no)


def term(value: Any) -> Any:
    """The value as a formula, which is unknown for an object."""
    if f.is_term(value):
        return value
    if isinstance(value, Choice):
        return f.choose(value.condition, term(value.yes), term(value.no))
    if isinstance(value, (tuple, list, range)):
        return Formula("list", *map(term, value))
    if isinstance(value, (set, frozenset)):
        return Formula("list", *sorted(value, key=repr))
    if isinstance(value, Items):
        return _list(value.nodes)
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return Formula("dict", *(part for key, item in value.items() for part in (key, term(item))))
    return f.unknown(f"{type(value).__name__} as a number")


def _list(nodes: list[Any]) -> Any:
    pieces: list[Any] = []
    for node in nodes:
        if isinstance(node, Branch):
            yes, no = _list(node.yes), _list(node.no)
            single = all(f.is_op(arm, "list") and len(arm.args) == 1 for arm in (yes, no))
            piece = (
                Formula("list", f.choose(node.condition, *yes.args, *no.args))
                if single
                else f.choose(node.condition, yes, no)
            )
        elif isinstance(node, Repeat):
            own = f.variable()
            inner = f.substitute(_list(node.nodes), {node.loop.counter: own})
            single = f.is_op(inner, "list") and len(inner.args) == 1
            each = Formula("each", own, node.loop.count, inner.args[0] if single else inner, True)
            piece = each if single else f.call("flatten", each)
        else:
            piece = Formula("list", term(node))
        pieces.append(piece)
    result = pieces[0] if pieces else Formula("list")
    for piece in pieces[1:]:
        result = f.binary("+", result, piece)
    return result


def _length(nodes: list[Any]) -> Any:
    count: Any = 0
    for node in nodes:
        if isinstance(node, Branch):
            more = f.choose(node.condition, _length(node.yes), _length(node.no))
        elif isinstance(node, Repeat):
            more = f.total(node.loop.counter, node.loop.count, _length(node.nodes))
        else:
            more = 1
        count = f.binary("+", count, more)
    return count


def _walk(nodes: list[Any], path: Path, position: Any) -> Iterator[tuple[Path, Any, Any]]:
    for node in nodes:
        if isinstance(node, Branch):
            yield from _walk(node.yes, (*path, When(node.condition, True)), position)
            yield from _walk(node.no, (*path, When(node.condition, False)), position)
        elif isinstance(node, Repeat):
            earlier = f.total(node.loop.counter, node.loop.counter, _length(node.nodes))
            yield from _walk(node.nodes, (*path, node.loop), f.binary("+", position, earlier))
        else:
            yield path, position, node
        position = f.binary("+", position, _length([node]))
