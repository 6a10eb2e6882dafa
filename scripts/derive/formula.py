"""Formulas over config fields, which fold whatever is constant."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod, "**": operator.pow,
    "==": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "in": lambda item, items: item in items,
}  # fmt: skip
CONSTANTS = (type(None), bool, int, float, str)


class Formula:
    """Equal formulas are one object, so that conditions can be compared by identity."""

    __slots__ = ("op", "args")
    _made: dict[tuple[Any, ...], Formula] = {}
    op: str
    args: tuple[Any, ...]

    def __new__(cls, op: str, *args: Any) -> Formula:
        key = (op, *((type(arg), arg) for arg in args))
        if key not in cls._made:
            made = cls._made[key] = super().__new__(cls)
            made.op, made.args = op, args
        return cls._made[key]

    def __bool__(self) -> bool:
        raise TypeError("a formula has no truth of its own")


_numbers = itertools.count()
_carried: dict[Formula, Callable[[], Any]] = {}


def is_op(value: Any, *ops: str) -> bool:
    return isinstance(value, Formula) and value.op in ops


def is_term(value: Any) -> bool:
    return isinstance(value, (Formula, *CONSTANTS))


def unknown(reason: str) -> Formula:
    return Formula("unknown", reason)


def variable() -> Formula:
    return Formula("variable", next(_numbers))


def make(op: str, *args: Any) -> Any:
    """The one place where an unknown operand makes the result unknown."""
    unknowns = [arg for arg in args if is_op(arg, "unknown")]
    return unknowns[0] if unknowns else Formula(op, *args)


def call(function: str, *args: Any) -> Any:
    if function == "len" and is_op(args[0], "list"):
        return len(args[0].args)
    if function == "len" and is_op(args[0], "each") and args[0].args[3] is True:
        return count_of(args[0].args[1])
    if function in ("min", "max") and len(args) > 1:
        args = tuple(dict.fromkeys(args))
        if len(args) == 1 or not any(isinstance(arg, Formula) for arg in args):
            return (min if function == "min" else max)(args)
    return make("call", function, *args)


def count_of(count: Any) -> Any:
    """How often a loop runs whose bound may be negative."""
    return call("max", count, 0) if is_op(count, "-") or isinstance(count, int) else count


def binary(op: str, left: Any, right: Any) -> Any:
    if not isinstance(left, Formula) and not isinstance(right, Formula):
        return OPERATORS[op](left, right)
    if type(right) is int and (right, op) in ((0, "+"), (0, "-"), (1, "*")):
        return left
    if type(left) is int and (left, op) in ((0, "+"), (1, "*")):
        return right
    if op == "+" and is_op(left, "list") and is_op(right, "list"):
        return Formula("list", *left.args, *right.args)
    if op == "==" and left is right and not is_op(left, "unknown"):
        return True
    if op == "==" and right is None and is_op(left, *OPERATORS, "list", "each", "variable"):
        return False
    if op == "==" and is_op(left, "if") and not any(isinstance(arm, Formula) for arm in (*left.args[1:], right)):
        return choose(left.args[0], left.args[1] == right, left.args[2] == right)
    return make(op, left, right)


def negate(value: Any) -> Any:
    """Only the truth of the result counts, not its type."""
    if not isinstance(value, Formula):
        return not value
    return value.args[0] if value.op == "not" else make("not", value)


def choose(condition: Any, yes: Any, no: Any) -> Any:
    if not isinstance(condition, Formula):
        return yes if condition else no
    if yes is no or (type(yes) is type(no) and not isinstance(yes, Formula) and yes == no):
        return yes
    if condition.op == "not":
        return choose(condition.args[0], no, yes)
    if is_op(yes, "if") and yes.args[0] is condition:
        return choose(condition, yes.args[1], no)
    if is_op(no, "if") and no.args[0] is condition:
        return choose(condition, yes, no.args[2])
    if condition.op in ("==", "<", "<=", ">", ">=", "in", "stated") and {type(yes), type(no)} == {bool}:
        return condition if yes else negate(condition)
    return condition if condition.op == "unknown" else Formula("if", condition, yes, no)


def both(left: Any, right: Any) -> Any:
    if not isinstance(left, Formula):
        return right if left else left
    return left if left.op == "unknown" or left is right else Formula("and", left, right)


def either(left: Any, right: Any) -> Any:
    if not isinstance(left, Formula):
        return left if left else right
    return left if left.op == "unknown" or left is right else Formula("or", left, right)


def index(items: Any, position: Any) -> Any:
    if is_op(items, "list") and type(position) is int:
        return items.args[position]
    if is_op(items, "each") and items.args[3] is True and (type(position) is int or is_op(position, "variable")):
        counter, count, body, _ = items.args
        return substitute(
            body, {counter: binary("+", count, position) if type(position) is int and position < 0 else position}
        )
    return make("index", items, position)


def total(counter: Formula, count: Any, body: Any) -> Any:
    """The sum of the body over the counter's first `count` values."""
    if not depends_on(body, counter):
        return binary("*", count_of(count), body) if body != 0 else 0
    own = variable()
    return call("sum", Formula("each", own, count, substitute(body, {counter: own}), True))


def carry() -> Formula:
    """Stands for a variable at the start of a pass through a loop, until `define` says what it is."""
    return Formula("carried", next(_numbers))


def define(carried: Formula, counter: Formula, first: Any, step: Any) -> None:
    """`step` is the variable's value at the end of the pass."""

    def work_out() -> Any:
        _carried[carried] = lambda: unknown("two variables of a loop depend on each other")
        own, so_far = variable(), variable()
        body = substitute(step, {counter: own, carried: so_far})
        if body is so_far:
            value = first
        elif depends_on(body, so_far):
            value = Formula("fold", own, so_far, counter, first, body)
        else:
            value = choose(binary(">", counter, 0), substitute(body, {own: binary("-", counter, 1)}), first)
        _carried[carried] = lambda: value
        return value

    _carried[carried] = work_out


def substitute(value: Any, mapping: dict[Formula, Any]) -> Any:
    """Also puts in what is known of carried variables."""
    done = dict(mapping)

    def visit(term: Any) -> Any:
        if not isinstance(term, Formula) or term.op == "let":
            return term
        if term not in done:
            if term in _carried:
                done[term] = visit(_carried[term]())
            else:
                args = [visit(arg) for arg in term.args]
                done[term] = term if all(new is old for new, old in zip(args, term.args)) else _rebuild(term.op, args)
        return done[term]

    return visit(value)


def _rebuild(op: str, args: list[Any]) -> Any:
    builders: dict[str, Callable[..., Any]] = {
        "if": choose,
        "not": negate,
        "and": both,
        "or": either,
        "index": index,
        "call": call,
    }
    try:
        return binary(op, *args) if op in OPERATORS else builders[op](*args) if op in builders else Formula(op, *args)
    except (ArithmeticError, LookupError, TypeError):  # It may lie in an arm that is never taken.
        return unknown("arithmetic that fails")


def parts(value: Any) -> Iterator[Formula]:
    seen: set[Formula] = set()
    waiting = [value]
    while waiting:
        term = waiting.pop()
        if isinstance(term, Formula) and term not in seen:
            seen.add(term)
            yield term
            waiting.extend(term.args)


def depends_on(value: Any, counter: Formula) -> bool:
    return any(part is counter for part in parts(substitute(value, {})))
