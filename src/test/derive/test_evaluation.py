import json
import unittest
from pathlib import Path

from scripts.derive.evaluation import Scope, evaluate

ROOT = Path(__file__).parents[3]
TABLES = ROOT / "src/main/resources/dev/zdoctor/architecture/derived"


def table(model_type):
    return (TABLES / f"{model_type}.txt").read_text()


def shapes_in(file):
    with file.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
    return {name: entry["shape"] for name, entry in header.items() if name != "__metadata__"}


class EvaluationTest(unittest.TestCase):
    def test_it_agrees_with_the_evaluator_in_java(self):
        for formula in (ROOT / "testdata/formulas.txt").read_text().splitlines():
            self.assertIs(Scope([], {}).value(formula), True, formula)

    def test_a_shipped_table_gives_the_tensors_of_a_real_model(self):
        for sample in "z3-llama", "z3-mixtral":
            config = json.loads((ROOT / "testdata" / sample / "config.json").read_text())
            model = evaluate(table(config["model_type"]), config["architectures"][0], config)
            self.assertEqual(model.in_memory, shapes_in(ROOT / "testdata/expected" / f"{sample}.safetensors"))

    def test_a_size_that_is_no_integer_is_an_error(self):
        self.assertRaises(TypeError, evaluate, table("llama"), "LlamaForCausalLM", {"vocab_size": 1.5})

    def test_a_field_comes_from_the_config_or_else_its_default(self):
        lines = ["default text_config.width = 4 ; int", "let double = text_config.width * 2"]
        self.assertEqual(Scope(lines, {}).value("double"), 8)
        self.assertEqual(Scope(lines, {"text_config": {"width": 5}}).value("double"), 10)
        self.assertIs(Scope(lines, {"text_config": {}}).value('stated("text_config.width")'), False)
