"""Operators, subscripts and the methods of lists, strings and dicts."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from . import formula as f
from . import tensors
from .formula import Formula
from .state import State
from .values import ABSENT, Choice, Instance, Items, Tensor, merge, term


@dataclass(eq=False)
class Extras:
    """The keys of a config's section that are no declared field, as its constructor gets them."""

    section: str
    taken: set[str] = field(default_factory=set)
    given: dict[str, Any] = field(default_factory=dict)

    def has(self, key: str) -> Any:
        return key in self.given or (key not in self.taken and Formula("stated", self.section + key))

    def get(self, key: str, default: Any = None) -> Any:
        return (
            self.given[key]
            if key in self.given
            else merge(self.has(key), Formula("field", self.section + key), default)
        )


class Pairs(Items):
    """A dict whose keys depend on the config."""


def is_settled(value: Any) -> bool:
    """Whether Python itself can compute with it."""
    if isinstance(value, Items):
        return value.is_plain() and is_settled(value.nodes)
    if isinstance(value, dict):
        return is_settled([*value, *value.values()])
    if isinstance(value, (tuple, list)):
        return all(map(is_settled, value))
    return not isinstance(value, Formula) and not type(value).__module__.startswith(__package__)


def settled(value: Any) -> Any:
    return list(map(settled, value.nodes)) if isinstance(value, Items) else value


class Operations(State):
    def read(self, value: Any) -> Any:
        """Reading what a path has not set would raise, so those paths are left out."""
        value = self.narrow(value)
        if not isinstance(value, Choice):
            return value
        yes, no = self.read(value.yes), self.read(value.no)
        return no if yes is ABSENT else yes if no is ABSENT else merge(value.condition, yes, no)

    def operate(self, op: str, left: Any, right: Any) -> Any:
        if op.startswith("not "):
            return f.choose(self.operate(op[4:], left, right), False, True)
        return self.across(
            left, lambda first: self.across(right, lambda second: self.operate_plainly(op, first, second))
        )

    def operate_plainly(self, op: str, left: Any, right: Any) -> Any:
        lists = (Items, tuple, list)
        if op == "|":
            return left | right
        if op == "<<":
            return f.binary("*", left, f.binary("**", 2, right))
        if op == "==" and right is None and not isinstance(left, Formula):
            return left is None
        if isinstance(left, Tensor) or isinstance(right, Tensor):
            return tensors.broadcast(left, right)
        if op == "in" and isinstance(right, Extras):
            return right.has(left)
        if op == "in" and isinstance(right, dict):
            right = tuple(right)
        if op == "+" and isinstance(left, lists) and isinstance(right, lists):
            joined = self.mapped(left, lambda _, item: item)
            self.extend(joined, right)
            return joined
        if op == "*" and isinstance(right, lists):
            left, right = right, left
        if op == "*" and isinstance(left, lists):
            repeated = Items(self.path)
            self.each(self.counted(right, lambda _: None), lambda *_: self.extend(repeated, left))
            return repeated
        if is_settled([left, right]):
            return f.OPERATORS[op](settled(left), settled(right))
        return f.binary(op, term(left), term(right))

    def item(self, owner: Any, key: Any) -> Any:
        return self.across(owner, lambda one: self.across(key, lambda place: self.plain_item(one, place)))

    def plain_item(self, owner: Any, key: Any) -> Any:
        if isinstance(owner, Extras):
            return owner.get(key, f.unknown("a key that is absent"))
        if isinstance(owner, Instance):
            return owner.attributes[key] if isinstance(key, str) else self.plain_item(owner.numbered, key)
        if isinstance(owner, Tensor):
            return tensors.subscript(owner, key)
        if isinstance(owner, dict):
            return self.entry(owner, key, ABSENT)
        if isinstance(owner, Pairs):
            keys, values = (term(self.mapped(owner, lambda _, pair: self.item(pair, side))) for side in (0, 1))
            return f.index(values, f.call("index", keys, term(key)))
        bounds = [key.start, key.stop, key.step] if isinstance(key, slice) else [key]
        plain = owner.nodes if isinstance(owner, Items) and owner.is_plain() else owner
        if is_settled(bounds) and isinstance(plain, (list, tuple, str, range)):
            return Items(self.path, plain[key]) if isinstance(key, slice) and isinstance(plain, list) else plain[key]
        if isinstance(key, slice):
            return f.call("slice", term(owner), *map(term, bounds))
        if isinstance(plain, (list, tuple)) and any(f.is_op(term(item), "unknown") for item in plain):
            return self.entry(dict(enumerate(plain)), key, ABSENT)
        return f.index(term(owner), term(key))

    def entry(self, table: dict[Any, Any], key: Any, default: Any) -> Any:
        """A key that the table lacks would raise where there is no default."""
        if self.is_changed(table):
            return f.unknown("a dict that is changed in place")
        if not isinstance(key, Formula):
            return table[key] if default is ABSENT or key in table else default
        result = default
        for known, value in reversed(dict.items(table)):
            result = value if result is ABSENT else merge(f.binary("==", key, term(known)), value, result)
        return result

    def set_item(self, owner: Any, key: Any, value: Any) -> Any:
        """Returns the owner, or what takes its place."""
        if isinstance(owner, Extras):
            owner.given[key] = self.assigned((), value, owner.get(key, ABSENT))
        elif isinstance(owner, Instance):
            owner.named.append(self.path, (key, value))
        elif isinstance(owner, dict) and is_settled(key):
            return {**owner, key: value}
        elif (
            isinstance(owner, (Items, Formula, Choice))
            and f.is_term(key)
            and f.is_term(value)
            and not isinstance(key, str)
        ):
            length = f.call("len", term(owner))
            place = f.binary("+", length, key) if isinstance(key, int) and key < 0 else key
            return self.counted(length, lambda at: f.choose(f.binary("==", at, place), value, self.item(owner, at)))
        elif not isinstance(owner, (Tensor, Formula)):
            return f.unknown("a container that is changed in place")
        return owner

    def as_dict(self, entries: Any) -> Any:
        items = self.items(entries)
        if items.is_plain() and all(is_settled(self.item(pair, 0)) for pair in items.nodes):
            return {self.item(pair, 0): self.item(pair, 1) for pair in items.nodes}
        return Pairs(items.birth, items.nodes)

    def as_keywords(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Choice):
            yes, no = self.as_keywords(value.yes), self.as_keywords(value.no)
            return {key: merge(value.condition, yes.get(key, ABSENT), no.get(key, ABSENT)) for key in {**yes, **no}}
        return {"**": value} if isinstance(value, Extras) else dict(value)

    def plain_method(self, owner: Any, name: str, args: list[Any]) -> Any:
        match owner, name:
            case Items(), "append":
                return owner.append(self.path, args[0])
            case Items(), "extend":
                return self.extend(owner, args[0])
            case Items(), "insert" if args[0] == 0:
                return owner.nodes.insert(0, args[1])
            case Items(), "reverse" if not owner.is_plain():
                owner.nodes = self.items(self.item(owner, slice(None, None, -1))).nodes
                return None
            case Items(), "reverse" | "pop" if owner.is_plain() and is_settled(args):
                return getattr(owner.nodes, name)(*args)
            case Items(), "copy":
                return self.mapped(owner, lambda _, item: item)
            case Extras(), "get" | "pop":
                value = owner.get(*args)
                owner.taken.update(args[:1] if name == "pop" else ())
                return value
            case Extras(), "setdefault":
                return self.set_item(owner, args[0], owner.get(*args))
            case dict(), "get":
                return self.entry(owner, args[0], args[1] if args[1:] else None)
            case dict(), "pop":
                return self.entry(owner, args[0], args[1] if args[1:] else ABSENT)
            case dict(), "items" | "keys" | "values":
                return tuple(getattr(owner, name)())
            case dict(), "update":
                return self.changed_dicts.append(owner)
            case dict(), "copy":
                return dict(owner)
            case Formula(), "copy":
                return owner
            case Formula(), "get":
                return f.choose(
                    f.binary("in", args[0], owner), f.index(owner, args[0]), term(args[1]) if args[1:] else None
                )
            case Tensor(), _:
                return tensors.method(owner, name, args)
        if is_settled([owner, args]) and isinstance(owner, (str, tuple, int, float)):
            return getattr(owner, name)(*map(settled, args))
        if (name, len(args)) in (("index", 1), ("split", 1), ("lower", 0), ("strip", 0)):
            return f.call(name, term(owner), *map(term, args))
        if isinstance(owner, Items):
            owner.nodes = self.items(f.unknown(f"a list's {name}")).nodes
        raise NotImplementedError(f"the method {name}")
