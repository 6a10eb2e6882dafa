import itertools
import unittest
from types import SimpleNamespace

from scripts.derive import formula as f
from scripts.derive.evaluation import Scope, evaluate
from scripts.derive.row import Row
from scripts.derive.table import Table
from scripts.derive.values import Loop, When

WIDTH, LAYERS, BIAS = (f.Formula("field", name) for name in ("width", "layers", "bias"))


def value(formula, **config):
    table = Table()
    text = table.text(formula, {})
    return Scope([f"let {name} = {own}" for own, name in table.lets.items()], config).value(text)


def description(rows, numbers):
    run = SimpleNamespace(defaults={"width": 4, "layers": 2, "bias": False, "unused": 1}, types={}, requirements=[])
    return SimpleNamespace(run=run, rows=rows, numbers=numbers, lists={}, free_sections=())


class TableTest(unittest.TestCase):
    def test_any_two_operators_are_written_so_that_they_mean_the_same(self):
        operators = [op for op in f.OPERATORS if op != "in"]
        for outer, inner in itertools.product(operators, repeat=2):
            for formula in (
                f.binary(outer, f.binary(inner, WIDTH, LAYERS), -3),
                f.binary(outer, -3, f.binary("+", f.binary(inner, WIDTH, LAYERS), 1)),
                f.binary(outer, WIDTH, f.binary(inner, LAYERS, WIDTH)),
            ):
                folded = f.substitute(formula, {WIDTH: 5, LAYERS: 2})
                if not f.is_op(folded, "unknown"):
                    self.assertEqual(value(formula, width=5, layers=2), folded, (outer, inner))

    def test_a_variable_that_a_loop_carries_has_its_value_in_each_pass(self):
        counter, channels = f.variable(), f.carry()
        f.define(channels, counter, WIDTH, f.binary("*", channels, 2))
        self.assertEqual(value(f.Formula("each", counter, LAYERS, channels, True), width=3, layers=3), [3, 6, 12])

    def test_text_that_would_break_a_line_is_unknown(self):
        for constant in "a ; b", "{x}", float("inf"):
            self.assertEqual(Table().text(constant, {}), "unknown")

    def test_a_written_table_gives_the_tensors_of_any_config(self):
        layer = f.variable()
        loop, square = Loop(layer, LAYERS), f.Formula("list", WIDTH, WIDTH)
        rows = [
            Row((), "model.embed.weight", square),
            Row((loop,), "model.layers.90001.weight", square, {"saved": "model.blocks.90001.weight"}),
            Row((loop, When(BIAS, True)), "model.layers.90001.bias", f.Formula("list", WIDTH)),
            Row((), "head.weight", square, {"tied": "model.embed.weight"}),
        ]
        table = Table()
        text = table.write("A test.", [table.describe("Whole", "model", description(rows, {"90001": layer}), [])])
        self.assertNotIn("unused", text)
        model = evaluate(text, "Whole", {"width": 3, "layers": 1, "bias": True})
        self.assertEqual(
            model.in_memory,
            {
                "model.embed.weight": [3, 3],
                "model.layers.0.weight": [3, 3],
                "model.layers.0.bias": [3],
                "head.weight": [3, 3],
            },
        )
        self.assertEqual(model.ties, {"head.weight": "model.embed.weight"})
        self.assertEqual(model.on_disk["model.layers.0.weight"], {"model.blocks.0.weight": [3, 3]})
        self.assertEqual(len(evaluate(text, "Whole", {}).in_memory), 4)
