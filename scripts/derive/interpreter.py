"""Runs the statements and expressions of a constructor on an open config."""

from __future__ import annotations

import ast
import builtins
import importlib
from dataclasses import dataclass, field
from typing import Any

from . import formula as f
from .formula import Formula
from .objects import Function, Objects, Spread, Super
from .values import ABSENT, Config, Instance, Items, Opaque, Path, Repeat, merge, term, when

SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.Eq: "==", ast.Is: "==", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.In: "in",
    ast.NotEq: "not ==", ast.IsNot: "not ==", ast.NotIn: "not in", ast.BitOr: "|", ast.LShift: "<<",
}  # fmt: skip
JUMPS = {ast.Return: "$return", ast.Break: "$break", ast.Continue: "$continue"}


@dataclass
class Frame:
    function: Function
    birth: Path
    parent: Frame | None
    names: dict[str, Any] = field(default_factory=dict)


class Interpreter(Objects):
    def run(self, function: Function, args: list[Any], keywords: dict[str, Any]) -> Any:
        frame = Frame(function, self.path, function.closure, dict.fromkeys(JUMPS.values(), False))
        self.bind(frame, function.node.args, args, dict(keywords))
        if isinstance(function.node, ast.Lambda):
            return self.value(function.node.body, frame)
        self.block(function.node.body, frame)
        return frame.names.get("$result")

    def bind(self, frame: Frame, wanted: ast.arguments, args: list[Any], keywords: dict[str, Any]) -> None:
        positional = [arg.arg for arg in wanted.posonlyargs + wanted.args]
        defaults = dict(zip(positional[::-1], wanted.defaults[::-1]))
        defaults.update((arg.arg, default) for arg, default in zip(wanted.kwonlyargs, wanted.kw_defaults) if default)
        frame.names.update(zip(positional, args))
        for name in positional[len(args) :] + [arg.arg for arg in wanted.kwonlyargs]:
            frame.names[name] = keywords.pop(name) if name in keywords else self.value(defaults[name], frame)
        if wanted.vararg:
            frame.names[wanted.vararg.arg] = tuple(args[len(positional) :])
        if wanted.kwarg:
            frame.names[wanted.kwarg.arg] = keywords.get("**", keywords)

    def block(self, statements: list[ast.stmt], frame: Frame) -> None:
        with self.inside():
            for statement in statements:
                stopped = self.stopped(frame)
                if stopped is True:
                    return
                if isinstance(stopped, Formula):
                    self.path = (*self.path, when(stopped, False))
                failure = self.across(None, lambda _: self.statement(statement, frame))
                if failure is not None:
                    self.give_up(statement, frame, failure)

    def stopped(self, frame: Frame) -> Any:
        result: Any = False
        for flag in JUMPS.values():
            result = f.either(self.decide(self.narrow(frame.names[flag])), result)
        return self.decide(result)

    def give_up(self, statement: ast.stmt, frame: Frame, failure: Formula) -> None:
        """Whatever the statement might have set or made is unknown."""
        owner = frame.names.get("self")
        for node in ast.walk(statement):
            if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Store):
                self.across(None, lambda _: self.assign(node, failure, frame))
            elif isinstance(node, ast.Return):
                self.store(frame, "$result", failure)
        if isinstance(owner, Instance) and not isinstance(owner, Config):
            owner.named.append(self.path, ("", Opaque(failure.args[0])))

    def statement(self, node: ast.stmt, frame: Frame) -> None:
        match node:
            case ast.Assign():
                value = self.value(node.value, frame)
                for target in node.targets:
                    self.assign(target, value, frame)
            case ast.AnnAssign(value=ast.expr() as value):
                self.assign(node.target, self.value(value, frame), frame)
            case ast.AugAssign():
                old, more = self.value(node.target, frame), self.value(node.value, frame)
                if isinstance(old, (Items, Instance)) and isinstance(node.op, ast.Add):
                    self.extend(self.items(old), more)
                else:
                    self.assign(node.target, self.operate(SYMBOLS[type(node.op)], old, more), frame)
            case ast.Expr():
                self.value(node.value, frame)
            case ast.If():
                self.branch(node, frame)
            case ast.For():
                self.loop(node, frame)
            case ast.Return() | ast.Break() | ast.Continue():
                if isinstance(node, ast.Return) and node.value:
                    self.store(frame, "$result", self.value(node.value, frame))
                self.store(frame, JUMPS[type(node)], True)
            case ast.With():
                self.block(node.body, frame)
            case ast.Try():
                # An import in it is of an optional package.
                self.block([] if isinstance(node.body[0], ast.Import) else node.body, frame)
            case ast.FunctionDef():
                frame.names[node.name] = Function(node, frame.function.module, None, frame)
            case ast.ImportFrom():
                package = frame.function.module.__package__
                module = importlib.import_module("." * node.level + (node.module or ""), package)
                frame.names.update((name.asname or name.name, getattr(module, name.name)) for name in node.names)
            case ast.Delete():
                for target in node.targets:
                    self.assign(target, ABSENT, frame)
            case ast.Pass() | ast.Raise() | ast.Assert() | ast.AnnAssign() | ast.Global() | ast.Import():
                pass
            case _:
                raise NotImplementedError(f"the statement {type(node).__name__}")

    def branch(self, node: ast.If, frame: Frame) -> None:
        """A config that a constructor refuses needs no description, so an arm that raises is not taken."""
        condition = self.truth(self.value(node.test, frame))
        if isinstance(condition, Formula) and any(
            arm and isinstance(arm[-1], ast.Raise) for arm in (node.body, node.orelse)
        ):
            condition = not isinstance(node.body[-1], ast.Raise)
        self.fork(condition, lambda: self.block(node.body, frame), lambda: self.block(node.orelse, frame))

    def loop(self, node: ast.For, frame: Frame) -> None:
        for part in list(self.items(self.value(node.iter, frame)).nodes):
            one = Items(self.path, [part])
            if isinstance(part, Repeat):
                self.repeat(node, part, frame)
            else:
                self.each(one, lambda _, item: self.one_pass(node, item, frame))
        frame.names["$break"] = False

    def one_pass(self, node: ast.For, item: Any, frame: Frame) -> None:
        self.assign(node.target, item, frame)
        self.block(node.body, frame)
        frame.names["$continue"] = False

    def repeat(self, node: ast.For, part: Repeat, frame: Frame) -> None:
        """One pass stands for all, with a formula for each variable that a pass hands to the next."""
        if part.loop in self.path or any(isinstance(inner, (ast.Break, ast.Return)) for inner in ast.walk(node)):
            raise NotImplementedError("a loop that ends early")
        stored = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        grown = {n.target.id for n in ast.walk(node) if isinstance(n, ast.AugAssign) and isinstance(n.target, ast.Name)}
        stored -= {name for name in grown if isinstance(frame.names.get(name), Items)}
        first = {name: term(self.read(frame.names[name])) for name in sorted(stored) if name in frame.names}
        carried = {name: f.carry() for name, value in first.items() if not f.is_op(value, "unknown")}
        with self.inside(part.loop):
            inner = Frame(frame.function, self.path, frame.parent, {**frame.names, **carried})
            self.each(Items(self.path, part.nodes), lambda _, item: self.one_pass(node, item, inner))
        for name, value in carried.items():
            f.define(value, part.loop.counter, first[name], term(inner.names[name]))
        for name in sorted(stored & inner.names.keys()):
            last = f.count_of(part.loop.count) if name in carried else f.binary("-", part.loop.count, 1)
            self.store(
                frame,
                name,
                f.substitute(carried.get(name, term(self.read(inner.names[name]))), {part.loop.counter: last}),
            )

    def store(self, frame: Frame, name: str, value: Any) -> None:
        frame.names[name] = self.assigned(
            frame.birth, value, frame.names.get(name, None if name == "$result" else ABSENT)
        )

    def assign(self, target: ast.expr, value: Any, frame: Frame) -> None:
        match target:
            case ast.Name():
                self.store(frame, target.id, value)
            case ast.Attribute():
                self.across(
                    self.value(target.value, frame), lambda owner: self.set_attribute(owner, target.attr, value)
                )
            case ast.Subscript():
                owner = self.value(target.value, frame)
                changed = self.set_item(owner, self.value(target.slice, frame), value)
                if changed is not owner:
                    self.assign(target.value, changed, frame)
            case ast.Tuple() | ast.List():
                for position, inner in enumerate(target.elts):
                    self.assign(inner, self.item(value, position), frame)
            case _:
                raise NotImplementedError("an assignment with a star")

    def value(self, node: ast.expr, frame: Frame) -> Any:
        return self.narrow(self.across(None, lambda _: self.expression(node, frame)))

    def expression(self, node: ast.expr, frame: Frame) -> Any:
        def of(inner: ast.expr | None) -> Any:
            return inner and self.value(inner, frame)

        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return self.look_up(node.id, frame)
            case ast.Attribute():
                return self.attribute(of(node.value), node.attr)
            case ast.Subscript():
                return self.item(of(node.value), of(node.slice))
            case ast.Slice():
                return slice(of(node.lower), of(node.upper), of(node.step))
            case ast.BinOp():
                return self.operate(SYMBOLS[type(node.op)], of(node.left), of(node.right))
            case ast.UnaryOp(op=ast.Not()):
                return f.choose(self.truth(of(node.operand)), False, True)
            case ast.UnaryOp(op=ast.USub()):
                return self.operate("-", 0, of(node.operand))
            case ast.BoolOp():
                return self.short_circuit(node, node.values, frame)
            case ast.Compare():
                sides, result = [of(side) for side in (node.left, *node.comparators)], True
                for op, left, right in zip(node.ops, sides, sides[1:]):
                    result = f.both(result, self.operate(SYMBOLS[type(op)], left, right))
                return result
            case ast.IfExp():
                return self.fork(self.truth(of(node.test)), lambda: of(node.body), lambda: of(node.orelse))
            case ast.Tuple() | ast.List() | ast.Set():
                items = self.spread(node.elts, frame)
                return tuple(items.nodes) if items.is_plain() and not isinstance(node, ast.List) else items
            case ast.Dict():
                pairs = [
                    of(value).items() if key is None else [(of(key), of(value))]
                    for key, value in zip(node.keys, node.values)
                ]
                return {key: value for some in pairs for key, value in some}
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
                return self.comprehension(node.elt, node.generators, frame)
            case ast.DictComp():
                entries = self.comprehension(ast.Tuple([node.key, node.value], ast.Load()), node.generators, frame)
                return self.as_dict(entries)
            case ast.JoinedStr():
                text: Any = ""
                for part in node.values:
                    text = f.binary(
                        "+",
                        text,
                        term(
                            self.call(
                                str, [of(getattr(part, "value") if isinstance(part, ast.FormattedValue) else part)], {}
                            )
                        ),
                    )
                return text
            case ast.Lambda():
                return Function(node, frame.function.module, None, frame)
            case ast.NamedExpr():
                self.assign(node.target, value := of(node.value), frame)
                return value
            case ast.Call():
                return self.invoke(node, frame)
        raise NotImplementedError(f"the expression {type(node).__name__}")

    def look_up(self, name: str, frame: Frame) -> Any:
        scope: Frame | None = frame
        while scope:
            if name in scope.names:
                return self.read(scope.names[name])
            scope = scope.parent
        return getattr(frame.function.module if hasattr(frame.function.module, name) else builtins, name)

    def short_circuit(self, node: ast.BoolOp, sides: list[ast.expr], frame: Frame) -> Any:
        left = self.value(sides[0], frame)
        truth, is_and = self.truth(left), isinstance(node.op, ast.And)
        if len(sides) == 1 or truth is (not is_and):
            return left
        if truth is is_and:
            return self.short_circuit(node, sides[1:], frame)
        with self.inside(when(truth, is_and)):
            right = self.short_circuit(node, sides[1:], frame)
        if f.is_term(left) and f.is_term(right):
            return (f.both if is_and else f.either)(left, right)
        return merge(truth, right, left) if is_and else merge(truth, left, right)

    def spread(self, nodes: list[ast.expr], frame: Frame) -> Items:
        items = Items(self.path)
        for node in nodes:
            if isinstance(node, ast.Starred):
                self.extend(items, self.value(node.value, frame))
            else:
                items.append(self.path, self.value(node, frame))
        return items

    def comprehension(self, element: ast.expr, generators: list[ast.comprehension], frame: Frame) -> Items:
        result = Items(self.path)

        def level(rest: list[ast.comprehension], outer: Frame) -> None:
            if not rest:
                return result.append(self.path, self.value(element, outer))

            def visit(_: Any, item: Any) -> None:
                inner = Frame(frame.function, self.path, outer)
                self.assign(rest[0].target, item, inner)
                wanted: Any = True
                for test in rest[0].ifs:
                    wanted = f.both(wanted, self.truth(self.value(test, inner)))
                self.fork(wanted, lambda: level(rest[1:], inner), lambda: None)

            self.each(self.value(rest[0].iter, outer), visit)

        level(generators, frame)
        return result

    def invoke(self, node: ast.Call, frame: Frame) -> Any:
        if isinstance(node.func, ast.Name) and node.func.id == "super":
            return Super(
                self.look_up("self", frame), self.value(node.args[0], frame) if node.args else frame.function.owner
            )
        args = self.spread(node.args, frame)
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value, frame)
            keywords.update({keyword.arg: value} if keyword.arg else self.as_keywords(value))
        return self.call(self.value(node.func, frame), args.nodes if args.is_plain() else [Spread(args)], keywords)
