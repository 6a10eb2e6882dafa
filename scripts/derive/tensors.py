"""Stand-ins for torch's tensor functions, in which a tensor is only a shape."""

from __future__ import annotations

import functools
from typing import Any

from . import formula as f
from .formula import Formula
from .values import Choice, Items, Tensor, term

FROM_SIZES = {"zeros", "ones", "empty", "randn", "rand"}
SAME_SHAPE = set(
    """to float half double long int bool contiguous clone detach log exp expm1 log1p sqrt abs clamp clip sin cos tril triu
    type type_as cpu zeros_like ones_like empty_like full_like randn_like rand_like from_numpy pow mul div add sub floor where""".split()
)


def shaped(*sizes: Any) -> Tensor:
    return Tensor(term(sizes))


def sizes_of(args: list[Any]) -> Any:
    """torch takes sizes one by one or as one list."""
    if len(args) != 1:
        return term(args)
    only = term(getattr(args[0], "items", args[0]))
    if f.is_op(only, "list") or isinstance(args[0], (Items, Choice)) or hasattr(args[0], "items"):
        return only
    return term(args)


def literal_shape(data: Any) -> Any:
    if isinstance(data, Tensor):
        return data.shape
    value = term(data)
    if f.is_op(value, "list"):
        return f.binary("+", term([len(value.args)]), literal_shape(value.args[0]) if value.args else term([]))
    return f.call("shape", value) if isinstance(value, Formula) else term([])


def function(name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    if name in FROM_SIZES:
        return Tensor(sizes_of(args or [keywords["size"]]))
    if name == "full":
        return Tensor(term(args[0] if args else keywords["size"]))
    if name in ("Tensor", "FloatTensor", "LongTensor"):
        return Tensor(literal_shape(args[0])) if isinstance(args[0], (Items, tuple)) else shaped(*args)
    if name in ("tensor", "as_tensor", "array"):
        return Tensor(literal_shape(args[0]))
    if name == "arange":
        start, stop, step = [0, args[0], 1] if len(args) == 1 else [*args, keywords.get("step", 1)][:3]
        length = f.binary("-", stop, start)
        return shaped(length if step == 1 else f.call("ceil", f.binary("/", length, step)))
    if name == "linspace":
        return shaped(args[2] if args[2:] else keywords["steps"])
    if name == "normal":
        return Tensor(term(args[2] if args[2:] else keywords["size"]))
    if name == "cat":
        parts = [_dimensions(part.shape) for part in getattr(args[0], "nodes", args[0])]
        axis = (args[1] if args[1:] else keywords.get("dim", 0)) % len(parts[0])
        length = functools.reduce(functools.partial(f.binary, "+"), (sizes[axis] for sizes in parts))
        return shaped(*parts[0][:axis], length, *parts[0][axis + 1 :])
    if name == "eye":
        return shaped(args[0], args[-1])
    return method(args[0], name, args[1:])


def method(tensor: Any, name: str, args: list[Any]) -> Any:
    if not isinstance(tensor, Tensor):
        raise NotImplementedError(f"the function {name}")
    if name in SAME_SHAPE or name.endswith("_"):
        return Tensor(tensor.shape)
    if name == "size":
        return f.index(tensor.shape, args[0]) if args else tensor.shape
    if name == "tolist" and f.is_op(tensor.shape, "list"):
        return Formula("each", f.variable(), tensor.shape.args[0], f.unknown("a tensor's values"), True)
    sizes = list(_dimensions(tensor.shape))
    if name == "unsqueeze":
        sizes.insert(args[0] % (len(sizes) + 1), 1)
        return shaped(*sizes)
    if name == "squeeze" and args:
        return shaped(*(size for axis, size in enumerate(sizes) if axis != args[0] % len(sizes)))
    wanted = _dimensions(term(args[0]) if len(args) == 1 and isinstance(args[0], (tuple, Items)) else term(args))
    padded = [1] * (len(wanted) - len(sizes)) + sizes
    if name == "expand":
        return shaped(*(old if new == -1 else new for old, new in zip(padded, wanted)))
    if name == "repeat":
        return shaped(*(f.binary("*", old, new) for old, new in zip(padded, wanted)))
    if name in ("view", "reshape"):
        rest = f.binary(
            "//", f.call("prod", tensor.shape), f.call("prod", term([size for size in wanted if size != -1]))
        )
        return shaped(*(rest if size == -1 else size for size in wanted))
    raise NotImplementedError(f"the tensor method {name}")


def broadcast(left: Any, right: Any) -> Tensor:
    shapes = [side.shape for side in (left, right) if isinstance(side, Tensor)]
    if len(shapes) == 1 or shapes[0] is shapes[1]:
        return Tensor(shapes[0])
    first, second = sorted(map(_dimensions, shapes), key=len)
    return shaped(*(f.call("max", *pair) for pair in zip((1,) * (len(second) - len(first)) + first, second)))


def subscript(tensor: Tensor, key: Any) -> Tensor:
    sizes, result = list(_dimensions(tensor.shape)), []
    for part in key if isinstance(key, tuple) else (key,):
        if part is not None and part != slice(None):
            raise NotImplementedError("a part of a tensor")
        result.append(1 if part is None else sizes.pop(0))
    return shaped(*result, *sizes)


def _dimensions(shape: Any) -> tuple[Any, ...]:
    if not f.is_op(shape, "list"):
        raise NotImplementedError("a tensor of open rank")
    return shape.args
