"""Python's own functions, and the arithmetic of math and numpy, on open values."""

from __future__ import annotations

import collections
import math
from typing import Any

import numpy

from . import formula as f
from . import tensors
from .formula import Formula
from .operations import Operations, is_settled, settled
from .values import Instance, Items, Tensor, term

IN_FORMULAS = {"int", "float", "str", "round", "sum", "min", "max", "ceil", "floor", "sqrt", "log2", "prod"}
KINDS: dict[type, str] = {int: "int", float: "float", str: "str", bool: "bool", list: "list", dict: "dict"}


class Functions(Operations):
    def builtin(self, callee: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
        name = callee.__name__
        if callee in (dict, collections.OrderedDict):
            return (
                {**(args[0] if args else {}), **keywords}
                if not args or isinstance(args[0], dict)
                else self.as_dict(args[0])
            )
        if callee in (list, tuple):
            if args and f.is_term(args[0]):
                return args[0]
            return self.mapped(args[0] if args else (), lambda _, item: item)
        if callee is isinstance:
            return self.across(args[0], lambda value: self.is_instance(value, args[1]))
        if callee is type and isinstance(args[0], Instance):
            return args[0].cls
        if callee is bool:
            return f.choose(self.truth(args[0]), True, False)
        if callee is len:
            return self.across(args[0], self.length)
        if callee is enumerate:
            start = args[1] if args[1:] else keywords.get("start", 0)
            return self.mapped(args[0], lambda position, item: (f.binary("+", position, start), item))
        if callee is zip:
            count = f.call("min", *map(self.length, args), *map(self.length, args[:1]))
            return self.counted(count, lambda at: tuple(self.item(one, at) for one in args))
        if callee is reversed:
            return self.item(args[0], slice(None, None, -1))
        if callee is range:
            return self.range(*map(term, args))
        if callee is pow or callee is math.pow:
            return self.operate("**", *args)
        home = getattr(callee, "__module__", None) or "numpy"
        if callee is set or (
            home in ("builtins", "math", "numpy")
            and name in IN_FORMULAS | {"abs", "any", "all", "sorted", "log", "exp", "divmod", "gcd", "lcm"}
        ):
            if is_settled(args):
                result = callee(*map(settled, args), **keywords)
                return result.item() if isinstance(result, numpy.generic) else result
            if name in IN_FORMULAS and not keywords and (len(args) == 1 or name in ("min", "max")):
                return f.call(name, *map(term, args))
            if callee is set:
                return f.call("set", term(args[0]))
        if home.startswith("numpy"):
            return tensors.function(name, args, keywords)
        raise NotImplementedError(f"the function {name}")

    def length(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            return f.index(value.shape, 0)
        if isinstance(value, (Items, Instance)):
            return self.items(value).length()
        return len(value) if isinstance(value, (tuple, list, dict, str, set)) else f.call("len", term(value))

    def range(self, *bounds: Any) -> Items:
        start, stop, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
        if is_settled(bounds):
            return Items(self.path, list(range(start, stop, step)))
        if step == -1:
            return self.counted(f.binary("-", start, stop), lambda at: f.binary("-", start, at))
        span = f.binary("-", stop, start)
        count = span if step == 1 else f.call("max", f.call("ceil", f.binary("/", span, step)), 0)
        return self.counted(count, lambda at: f.binary("+", start, f.binary("*", at, step)))

    def is_instance(self, value: Any, wanted: Any) -> Any:
        wanted = wanted if isinstance(wanted, tuple) else getattr(wanted, "__args__", (wanted,))
        if isinstance(value, Instance):
            return issubclass(value.cls, wanted)
        if isinstance(value, Items) or f.is_op(value, "list", "each"):
            return issubclass(list, wanted) or tuple in wanted
        if not isinstance(value, Formula):
            return isinstance(value, wanted)
        result: Any = False
        for kind, name in KINDS.items():
            if (
                issubclass(kind, wanted)
                and not (kind is bool and int in wanted)
                and not (kind in (str, dict) and kind not in wanted)
            ):
                test = f.make("call", "is_" + name, value)
                result = test if result is False else f.either(result, test)
        return result
