"""The path under way, and how it bears on reading and writing values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from . import formula as f
from .formula import Formula
from .values import ABSENT, Choice, Instance, Items, Loop, Opaque, Path, Tensor, When, beyond, merge, term, when


class State:
    """Both arms of a branch on a field are run, and what they assign is merged."""

    def __init__(self) -> None:
        self.path: Path = ()
        self.changed_dicts: list[dict[Any, Any]] = []
        """Changes in place are not followed, so nothing may be read from these."""

    def is_changed(self, table: Any) -> bool:
        return any(table is changed for changed in self.changed_dicts)

    @contextmanager
    def inside(self, *steps: When | Loop) -> Iterator[None]:
        before = self.path
        self.path = (*before, *steps)
        try:
            yield
        finally:
            self.path = before

    def decide(self, condition: Any) -> Any:
        """True or False where the path settles it, and otherwise what is left of the condition."""
        if not isinstance(condition, Formula):
            return bool(condition)
        if condition.op == "not":
            return f.negate(self.decide(condition.args[0]))
        for step in self.path:
            if isinstance(step, When) and step.condition is condition:
                return step.holds
        if condition.op == "if" and {type(arm) for arm in condition.args[1:]} == {bool}:
            return self.decide(condition.args[0] if condition.args[1] else f.negate(condition.args[0]))
        if condition.op in ("and", "or"):
            left, right = map(self.decide, condition.args)
            if not isinstance(right, Formula):
                left, right = right, left
            return (f.both if condition.op == "and" else f.either)(left, right)
        return condition

    def narrow(self, value: Any) -> Any:
        """Leaves out the arms that the path rules out."""
        while isinstance(value, Choice) or f.is_op(value, "if"):
            condition, yes, no = value.args if isinstance(value, Formula) else (value.condition, value.yes, value.no)
            decided = self.decide(condition)
            if isinstance(decided, Formula):
                break
            value = yes if decided else no
        return value

    def fork(self, condition: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
        decided = self.decide(condition)
        if not isinstance(decided, Formula):
            return yes() if decided else no()
        with self.inside(when(decided, True)):
            first = yes()
        with self.inside(when(decided, False)):
            second = no()
        return merge(decided, first, second)

    def across(self, value: Any, action: Callable[[Any], Any]) -> Any:
        """Applies the action to each arm of a choice. An arm in which it fails is unknown."""
        value = self.narrow(value)
        if isinstance(value, Choice):
            return self.fork(
                value.condition, lambda: self.across(value.yes, action), lambda: self.across(value.no, action)
            )
        try:
            return action(value)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, NotImplementedError) as error:
            return f.unknown(f"{type(error).__name__}: {error}"[:100])

    def assigned(self, birth: Path, new: Any, old: Any) -> Any:
        """What something that was made at `birth` holds after an assignment on this path."""
        for step in reversed(beyond(self.path, birth)):
            if isinstance(step, When):
                new = merge(step.condition, new, old) if step.holds else merge(step.condition, old, new)
            elif not f.is_term(new):
                new = (
                    Opaque("an object that a loop replaces")
                    if _may_be_saved(new)
                    else f.unknown("an object that a loop replaces")
                )
            elif f.depends_on(new, step.counter):
                new = f.unknown("an attribute that a loop changes")
        return new

    def truth(self, value: Any) -> Any:
        def of(one: Any) -> Any:
            if isinstance(one, Items):
                return f.binary(">", one.length(), 0)
            if isinstance(one, (Tensor, Opaque)) or one is ABSENT:
                return f.unknown("the truth of an object")
            if f.is_op(one, "list"):
                return len(one.args) > 0
            return one if isinstance(one, Formula) else bool(one)

        return self.decide(self.across(value, of))

    def items(self, value: Any) -> Items:
        """Whatever can be iterated over, as a list."""
        value = self.narrow(value)
        if isinstance(value, Items):
            return value
        if isinstance(value, Instance):
            return value.numbered
        result = Items(self.path)
        if isinstance(value, Choice) and any(f.is_op(part, "unknown") for part in f.parts(term(value))):
            self.across(value, lambda arm: self.extend(result, arm))
        elif f.is_op(value, "list"):
            result.nodes = list(value.args)
        elif isinstance(value, (Formula, Choice)):
            counter = f.variable()
            result.append((*self.path, Loop(counter, f.call("len", term(value)))), f.index(term(value), counter))
        else:
            result.nodes = list(value)
        return result

    def each(self, value: Any, action: Callable[[Any, Any], Any]) -> None:
        """Calls the action with each position and item, on the path to that item."""
        for steps, position, item in self.items(value).walk():
            if any(isinstance(step, Loop) and step in self.path for step in steps):
                raise NotImplementedError("a list that is read while it grows")
            with self.inside(*steps):
                action(position, item)

    def extend(self, target: Items, value: Any) -> None:
        self.each(value, lambda _, item: target.append(self.path, item))

    def mapped(self, value: Any, change: Callable[[Any, Any], Any]) -> Items:
        result = Items(self.path)
        self.each(value, lambda position, item: result.append(self.path, change(position, item)))
        return result

    def counted(self, count: Any, item: Callable[[Any], Any]) -> Items:
        if not isinstance(count, Formula):
            return Items(self.path, [item(number) for number in range(count)])
        result, counter = Items(self.path), f.variable()
        with self.inside(Loop(counter, count)):
            result.append(self.path, item(counter))
        return result


def _may_be_saved(value: Any) -> bool:
    if isinstance(value, Choice):
        return _may_be_saved(value.yes) or _may_be_saved(value.no)
    return isinstance(value, (Instance, Opaque)) or (isinstance(value, Tensor) and value.kind != "")
