"""Makes the config object that a constructor is given, with every field open."""

from __future__ import annotations

import dataclasses
import inspect
from typing import Any

from transformers import AutoConfig, PreTrainedConfig

from . import formula as f
from .formula import Formula
from .operations import Extras, Operations
from .published import OTHER_IN_4
from .sections import defaults_within
from .table import ASKED_BY_OTHERS
from .values import ABSENT, Config, Instance, merge, term

FIXED = {"_attn_implementation": "eager", "_experts_implementation": "eager", "dtype": None, "name_or_path": ""}
NOT_SETTINGS = {"model_type", "base_config_key", "has_no_defaults_at_init"}


@dataclasses.dataclass(eq=False)
class LayerConfigs:
    """A config with some fields overridden for some layers, or for the one at `layer`."""

    config: Config
    overrides: Any
    layer: Any = None


@dataclasses.dataclass(frozen=True)
class Requirement:
    """A condition under which the description holds, what it means if it fails, and the section that asks for it."""

    condition: Any
    failure: str
    section: str


class Configs(Operations):
    def __init__(self) -> None:
        super().__init__()
        self.defaults: dict[str, Any] = {}
        self.types: dict[str, str] = {}
        self.requirements: list[Requirement] = []
        self.open_sections: dict[str, PreTrainedConfig | None] = {}
        """The sections that may have any type, each with its usual value."""

    def call(self, callee: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError

    def attribute(self, owner: Any, name: str) -> Any:
        raise NotImplementedError

    def set_attribute(self, owner: Any, name: Any, value: Any) -> None:
        raise NotImplementedError

    def open_config(self, cls: Any, usual: PreTrainedConfig | None, section: str = "") -> Config:
        """`usual` shows which type each nested config has."""
        config = Config(cls, self.path, dict(FIXED), section=section)
        for name, default in _settings(cls).items():
            self.defaults[section + name] = default
            config.attributes.setdefault(self.spelling(config, name), Formula("field", section + name))
        for alias, name in cls.attribute_map.items():
            if alias in ASKED_BY_OTHERS and section + name in self.defaults:
                self.defaults.setdefault(section + alias, Formula("field", section + name))
        self.types.update((section + field.name, _type(field.type)) for field in dataclasses.fields(cls))
        sections = {
            name: self.nested(section + name, declared, getattr(usual, name, None))
            for name, declared in cls.sub_configs.items()
        }
        config.attributes.update(sections)
        for name, inner in sections.items():
            if isinstance(inner, Config):
                self.defaults.update(
                    (inner.section + key, term(value)) for key, value in defaults_within(cls, name, inner.cls).items()
                )
        labels = Formula("field", section + "id2label")
        counted = f.choose(f.binary("==", labels, None), 2, f.call("len", labels))
        config.attributes.setdefault("num_labels", Extras(section).get("num_labels", counted))
        if cls.model_type in OTHER_IN_4 and not section:
            self.require(f.negate(Formula("field", "config_from_4")), "transformers 4 gave this type other tensors", "")
        extras = Extras(section, set(_declared(cls)))
        self.call(self.attribute(config, "__post_init__"), [], {"**": extras})
        # The constructor may turn a section into a dict and back, which the sections here need not.
        config.attributes.update(sections)
        self.defaults[section + "per_layer_config"] = None
        if "per_layer_config" in extras.given:
            config.attributes["per_layer_config"] = LayerConfigs(
                config, Formula("let", section + "per_layer_config", term(extras.given["per_layer_config"]))
            )
        else:
            own = Formula("field", section + "per_layer_config")
            self.require(f.negate(own), "its layers have configs of their own", section)
        for name in sorted(name for name in extras.taken if name.endswith("_config_dict")):
            self.defaults[section + name] = None
            self.require(f.negate(Formula("field", section + name)), f"its config has a {name}", section)
        for name, value in config.attributes.items():
            if isinstance(value, Formula) and value.op not in ("field", "unknown", "let", "list"):
                config.attributes[name] = Formula("let", section + name, f.substitute(value, {}))
        return config

    def nested(self, place: str, declared: Any, usual: PreTrainedConfig | None) -> Any:
        self.defaults[place] = None
        given = f.call("is_dict", Formula("field", place))
        outer = place[: place.rfind(".") + 1]
        if usual is None and declared in (AutoConfig, PreTrainedConfig):
            self.require(f.negate(given), f"it has a {place} of an open type", outer)
            return None
        if not isinstance(usual, (PreTrainedConfig, type(None))):
            return f.unknown("a nested config that is a list or a dict")
        cls = declared if usual is None else type(usual)

        def opened() -> Config:
            if declared in (AutoConfig, PreTrainedConfig):
                self.defaults[place + ".model_type"] = cls.model_type
                self.open_sections[place + "."] = usual
                is_usual = f.binary("==", Formula("field", place + ".model_type"), cls.model_type)
                self.require(is_usual, f"its {place} is not of the type {cls.model_type}", place + ".")
            return self.open_config(cls, usual, place + ".")

        if usual is None:
            return self.fork(given, opened, lambda: None)
        self.require(given, f"its config has no {place}", outer)
        return opened()

    def require(self, condition: Any, failure: str, section: str) -> None:
        self.requirements.append(Requirement(self.assigned((), condition, True), failure, section))

    def take_extras(self, config: Config, keywords: dict[str, Any]) -> None:
        """The base class sets every key that is left, over whatever was worked out before."""
        extras = keywords.get("**") or Extras(config.section, set(_declared(config.cls)))
        aliases = [
            name
            for name in config.cls.attribute_map
            if name not in extras.taken
            and not isinstance(getattr(config.cls, self.spelling(config, name), None), property)
        ]
        for name in dict.fromkeys([*config.attributes, *extras.given, *aliases]):
            old = config.attributes.get(self.spelling(config, name), ABSENT)
            if name in FIXED or name == "num_labels" or name.startswith("_") or name in config.cls.sub_configs:
                continue
            if old is Formula("field", config.section + name):
                new = extras.given.get(name, old)
            elif old is ABSENT and name not in extras.given:
                new = merge(
                    extras.has(name),
                    Formula("field", config.section + name),
                    Extras(config.section).get(self.spelling(config, name), ABSENT),
                )
            else:
                new = extras.get(name, old)
            if new is not old:
                config.attributes[self.spelling(config, name)] = new
        for name, value in keywords.items():
            if name != "**":
                self.set_attribute(config, name, value)

    def text_config(self, config: Config) -> Any:
        sections = [
            name for name in ("text_encoder", "decoder", "generator", "text_config") if name in config.cls.sub_configs
        ]
        return config.attributes[sections[0]] if sections else config

    def spelling(self, owner: Instance, name: str) -> str:
        return owner.cls.attribute_map.get(name, name) if isinstance(owner, Config) else name


def _declared(cls: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(cls)]


def _settings(cls: Any) -> dict[str, Any]:
    """The defaults of the declared fields, and of the class attributes that a config may override."""
    found: dict[str, Any] = {
        name: value for name, value in inspect.getmembers_static(cls) if isinstance(value, f.CONSTANTS)
    }
    found = {name: value for name, value in found.items() if not name.startswith("_") and name not in NOT_SETTINGS}
    for field in dataclasses.fields(cls):
        found[field.name] = field.default_factory() if callable(field.default_factory) else field.default
    return {name: term(value) for name, value in found.items()}


def _type(annotation: Any) -> str:
    """Only the types whose misuse zdoctor reports."""
    names = set((annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)).split(" | "))
    return names.difference(["None"]).pop() + "?" * ("None" in names) if names - {"None"} in ({"int"}, {"bool"}) else ""
