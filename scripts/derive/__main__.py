"""Writes one table for each model type of the installed transformers. See docs/adding-a-family.md."""

from __future__ import annotations

import argparse
import contextlib
import difflib
import functools
import importlib
import json
import multiprocessing
import random
import re
import signal
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import CONFIG_MAPPING, PreTrainedModel
from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

from . import corrections, nesting, openings, probes, saving, sections
from .evaluation import evaluate
from .interpreter import Interpreter
from .objects import built_by
from .published import LEFT_OUT
from .rows import Description
from .table import Class, Table

TABLES = Path(__file__).parents[2] / "src/main/resources/dev/zdoctor/architecture/derived"
SECONDS_FOR_A_CLASS = 30
SAMPLE = ("bert", "clip", "deepseek_v3", "gpt2", "llama", "llava", "mixtral", "t5", "vit", "whisper")
"""Between them, these have ties, experts, renames, submodels and layers of several kinds."""


class TooSlow(BaseException):
    pass


def model_classes(config_class: Any) -> list[Any]:
    """The likeliest to be trained comes first, and the bare model last."""
    module = importlib.import_module(config_class.__module__.replace(".configuration_", ".modeling_"))
    found = [getattr(module, name) for name in module.__all__ if not re.search("pretrainedmodel", name, re.I)]
    found = [
        cls
        for cls in found
        if isinstance(cls, type) and issubclass(cls, PreTrainedModel) and getattr(cls, "config_class") is config_class
    ]
    return sorted(
        found,
        key=lambda cls: (
            not re.search("CausalLM|LMHead|ConditionalGeneration", cls.__name__),
            cls.__name__.endswith("Model"),
            cls.__name__,
        ),
    )


def describe(cls: Any, usual: Any) -> tuple[Description, list[str]]:
    """The class's rows, and its other facts."""
    run = Interpreter()
    description = Description(run, run.construct(cls, [run.open_config(cls.config_class, usual)], {}))
    facts = saving.mark(description) if description.models else []
    builders = [getattr(transformers, name) for name in nesting.BUILDERS]
    facts += [f"auto {one.__name__}" for one in builders if built_by(one, cls.config_class) is cls]
    return description, facts


def built(cls: Any, start: dict[str, Any], count: int) -> list[probes.Case]:
    cases = []
    for seed in range(count):
        rng = random.Random(f"{cls.__name__}/{seed}")
        for config in probes.configs(start, rng, sparse=seed % 3 == 2, boldest=seed in (1, 2)):
            try:
                cases.append(probes.record(cls, config))
                break
            except Exception:  # A constructor may refuse a config in any way.
                continue
    return cases


def objection(description: Description, facts: list[str], cls: Any, cases: list[probes.Case]) -> str:
    """A class ships if its rows are right in some case and wrong in none."""
    if not description.rows:
        return "not built: no tensors"
    table, gap, reasons = Table(), openings.first_gap(description.rows), []
    text = table.write("", [table.describe(cls.__name__, cls.base_model_prefix, description, facts)])
    for case in cases:
        try:
            model = evaluate(text, cls.__name__, case["config"])
        except (ArithmeticError, LookupError, NameError, TypeError, ValueError, AttributeError) as error:
            reasons.append(f"not modelled: {gap if gap and 'unknown' in str(error) else repr(error)}")
            continue
        if wrong := probes.difference(model, case):
            return f"differs: {wrong}"
    return "" if len(reasons) < len(cases) else next(iter(reasons), "not built: no config was accepted")


def least_open(
    whole: Description, facts: list[str], cls: Any, cases: list[probes.Case]
) -> tuple[Description, list[str], str]:
    """The description with as few open submodels as the cases allow, its facts, and any objection that remains."""
    for only_foreign in True, False:
        description = openings.opened(whole, only_foreign) if whole.models else whole
        if not (reason := objection(description, facts, cls, cases)):
            break
    is_open = any("open" in row.marks for row in description.rows)
    return description, facts + (saving.on_saving(description) if is_open else []), reason


def confirmed_absences(description: Description, facts: list[str], cls: Any, cases: list[probes.Case]) -> list[str]:
    """What stands for absent sections, if real models that are built without them agree."""
    absent = sections.when_absent(cls.config_class)
    flat = []
    for case in cases[:2] if absent else ():
        with contextlib.suppress(Exception):  # A constructor may refuse a config in any way.
            flat.append(probes.record(cls, probes.flattened(case["config"], absent)))
    return [] if objection(description, absent + facts, cls, flat) else absent


def derive(model_type: str, count: int) -> tuple[str, str, dict[str, str]]:
    """Returns the type, its table, and why each class that it lacks was left out."""
    if model_type in LEFT_OUT:
        return model_type, "", {"": f"left out: {LEFT_OUT[model_type]}"}
    try:
        config_class = CONFIG_MAPPING[model_type]
        classes = model_classes(config_class)
    except (ImportError, AttributeError) as error:
        return model_type, "", {"": f"not built: {type(error).__name__}"}
    try:
        usual = probes.usual(config_class)
    except Exception as error:
        return model_type, "", {"": f"not built: {type(error).__name__}"}
    described: list[Class] = []
    table, left_out = Table(), {}
    heading = f"The tensors of {model_type}, derived from transformers by scripts/derive."
    absent: list[str] | None = None
    for cls in classes:
        signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_A_CLASS)
        try:
            description, facts = describe(cls, usual)
            # Further classes add only a head to what the first has shown.
            cases = built(cls, json.loads(usual.to_json_string()), min(3, count) if described else count)
            description, facts, reason = least_open(description, facts, cls, cases)
            if not reason:
                absent = confirmed_absences(description, facts, cls, cases) if absent is None else absent
                shipped = nesting.nested(description)
                facts = absent + nesting.own_facts(shipped, facts) + corrections.apply(model_type, shipped)
                one = table.describe(cls.__name__, cls.base_model_prefix, shipped, facts)
        except (Exception, TooSlow) as error:
            reason = f"not modelled: {error!r}"
        signal.setitimer(signal.ITIMER_PROF, 0)
        if reason:
            left_out[cls.__name__] = reason[:160]
        else:
            described.append(one)
    return model_type, table.write(heading, described, left_out) if described else "", left_out


def prepare() -> None:
    def expire(*_: Any) -> None:
        raise TooSlow

    signal.signal(signal.SIGPROF, expire)
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(5000)
    # Tensors on the meta device have no values to initialize.
    PreTrainedModel.initialize_weights = lambda self: None
    for name in [name for name in vars(torch.nn.init) if re.fullmatch(r"[a-z]\w*_", name)]:
        setattr(torch.nn.init, name, lambda tensor, *_, **__: tensor)


def write(folder: Path, model_type: str, text: str, left_out: dict[str, str]) -> None:
    file = folder / f"{model_type}.txt"
    file.unlink(missing_ok=True)
    if text:
        file.write_text(text)
    for name, reason in left_out.items():
        print(model_type, name, reason, flush=True)


def differences(folder: Path, model_type: str, text: str) -> list[str]:
    file = folder / f"{model_type}.txt"
    stored = file.read_text() if file.exists() else ""
    return list(difflib.unified_diff(stored.splitlines(), text.splitlines(), file.name, "derived", lineterm=""))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.derive", description=__doc__)
    parser.add_argument("types", nargs="*", help="all by default, or ten with --check")
    parser.add_argument("--probes", type=int, default=6, help="real models to build for each type's first class")
    parser.add_argument("--out", type=Path, default=TABLES)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a table would change")
    options = parser.parse_args()
    prepare()
    with multiprocessing.get_context("fork").Pool() as pool:
        types = options.types or (SAMPLE if options.check else sorted(CONFIG_MAPPING_NAMES))
        tables = pool.imap(functools.partial(derive, count=options.probes), types)
        if options.check:
            lines = [line for model_type, text, _ in tables for line in differences(options.out, model_type, text)]
            print("\n".join(lines) or f"The {len(types)} tables are up to date.")
            return int(bool(lines))
        options.out.mkdir(parents=True, exist_ok=True)
        for table in tables:
            write(options.out, *table)
    (options.out / "RELEASE").write_text(f"transformers {transformers.__version__}\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
