"""Attributes and calls, with stand-ins for the base classes of torch and transformers."""

from __future__ import annotations

import ast
import copy
import functools
import inspect
import sys
from dataclasses import dataclass
from types import FunctionType, MethodType, ModuleType
from typing import Any

import torch
from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.activations import ACT2CLS, ACT2FN, get_activation
from transformers.backbone_utils import consolidate_backbone_kwargs_to_config
from transformers.models.auto.auto_factory import _BaseAutoModelClass

from . import formula as f
from . import layers, sources, tensors
from .configs import Configs, LayerConfigs
from .formula import Formula
from .functions import Functions
from .operations import Extras
from .values import ABSENT, Auto, Config, Instance, Items, Opaque, Tensor, merge, term

WITHOUT_EFFECT = {
    "post_init",
    "init_weights",
    "tie_weights",
    "apply",
    "requires_grad_",
    "eval",
    "to",
    "float",
    "reset_parameters",
}
WEIGHT_NORMS = (nn.utils.parametrizations.weight_norm, nn.utils.weight_norm)


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.Lambda
    module: ModuleType
    owner: type | None
    closure: Any = None


@dataclass(eq=False)
class Method:
    """`home` is the class that defines it, or None for a list's, a tensor's or the like."""

    owner: Any
    name: str
    home: type | None = None


@dataclass(eq=False)
class Super:
    instance: Instance
    after: type | None


@dataclass(eq=False)
class Spread:
    """Arguments whose number depends on the config."""

    items: Items


def built_by(auto_class: Any, config_class: Any) -> Any:
    chosen = auto_class._model_mapping.get(config_class, None)
    return chosen[0] if isinstance(chosen, tuple) else chosen


class Objects(Configs, Functions):
    def run(self, function: Function, args: list[Any], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError

    def run_method(self, home: type, name: str, args: list[Any], keywords: dict[str, Any], setter: bool = False) -> Any:
        module = sys.modules[home.__module__]
        return self.run(Function(sources.definition(module, home.__name__, name, setter), module, home), args, keywords)

    def attribute(self, owner: Any, name: str) -> Any:
        def of(one: Any) -> Any:
            if isinstance(one, Super):
                order = one.instance.cls.__mro__
                return self.inherited(one.instance, name, order[order.index(one.after) + 1 :])
            if isinstance(one, Instance):
                return self.own_attribute(one, name)
            if isinstance(one, LayerConfigs):
                own = f.call("at_layer", one.overrides, one.layer)
                return merge(f.binary("in", name, own), f.index(own, name), self.own_attribute(one.config, name))
            if isinstance(one, Tensor) and name in ("shape", "data"):
                return one.shape if name == "shape" else one
            if f.is_op(one, "unknown") or isinstance(one, Opaque):
                return one
            if isinstance(one, (Formula, Items, Tensor, Extras, dict, str, tuple)):
                return Method(one, name)
            return getattr(one, name)

        return self.across(owner, of)

    def own_attribute(self, owner: Instance, name: str) -> Any:
        name = self.spelling(owner, name)
        if name in owner.attributes:
            return self.read(owner.attributes[name])
        if name == "__class__":
            return owner.cls
        if isinstance(owner, Config) and not hasattr(owner.cls, name):
            return Formula("field", owner.section + name)
        return self.inherited(owner, name, owner.cls.__mro__)

    def inherited(self, owner: Instance, name: str, order: tuple[type, ...]) -> Any:
        home = next((cls for cls in order if name in vars(cls)), None)
        if home is None:
            raise AttributeError(name)
        found = vars(home)[name]
        if isinstance(found, property):
            return self.run_method(home, name, [owner], {})
        if isinstance(found, (staticmethod, classmethod)):
            return getattr(owner.cls, name)
        return Method(owner, name, home) if callable(found) and not isinstance(found, type) else found

    def has_attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, LayerConfigs):
            return self.has_attribute(owner.config, name)
        if not isinstance(owner, Instance):
            return f.unknown("an attribute of a field") if isinstance(owner, Formula) else hasattr(owner, name)
        name = self.spelling(owner, name)
        otherwise = hasattr(owner.cls, name) or (isinstance(owner, Config) and Formula("stated", owner.section + name))
        return self.across(owner.attributes.get(name, ABSENT), lambda value: value is not ABSENT or otherwise)

    def set_attribute(self, owner: Any, name: Any, value: Any) -> None:
        if not isinstance(owner, Instance):
            return
        if not isinstance(name, str):
            return None if f.is_term(value) else owner.named.append(self.path, (name, value))
        name = self.spelling(owner, name)
        home = next((cls for cls in owner.cls.__mro__ if isinstance(vars(cls).get(name), property)), None)
        if home and name not in owner.attributes:
            self.run_method(home, name, [owner, value], {}, setter=True)
        else:
            old = owner.attributes.get(name, getattr(owner.cls, name, ABSENT))
            if isinstance(old, Tensor) and old.kind == "buffer" and isinstance(value, Tensor) and not value.kind:
                value = self.kept(value, "buffer")
            owner.attributes[name] = self.assigned(owner.birth, value, old)

    def call(self, callee: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
        return self.across(callee, lambda one: self.plain_call(one, args, keywords))

    def plain_item(self, owner: Any, key: Any) -> Any:
        if owner is ACT2FN or owner is ACT2CLS:
            cls = ACT2CLS[key] if key in ("xielu", "prelu") else nn.Identity
            return cls if owner is ACT2CLS else self.construct(cls, [], {})
        if isinstance(owner, LayerConfigs):
            return LayerConfigs(owner.config, owner.overrides, key)
        return super().plain_item(owner, key)

    def plain_call(self, callee: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(callee, (Formula, Opaque)):
            return callee
        if isinstance(callee, Function):
            return self.run(callee, args, keywords)
        if isinstance(callee, Method):
            return self.call_method(callee, args, keywords)
        if isinstance(callee, functools.partial):
            return self.call(callee.func, [*callee.args, *args], {**callee.keywords, **keywords})
        if isinstance(callee, MethodType) and isinstance(callee.__self__, type):
            return self.call_on_class(callee, args, keywords)
        if callee is nn.Parameter:
            return self.kept(args[0] if args else keywords["data"], "parameter")
        if callee is nn.Buffer:
            return self.buffer(*args, **keywords)
        if isinstance(callee, type) and issubclass(callee, PreTrainedConfig):
            return f.unknown("a config that is made anew")
        if isinstance(callee, type) and issubclass(callee, nn.Module):
            return self.construct(callee, args, keywords)
        if callee in WEIGHT_NORMS:
            return self.across(args[0], lambda module: self.normalize_weight(module, keywords.get("dim", 0)))
        if getattr(callee, "__name__", "") == "replace_batch_norm":
            return self.freeze_batch_norms(args[0])
        if callee is get_activation:
            return self.plain_item(ACT2FN, args[0])
        if callee is consolidate_backbone_kwargs_to_config:
            return keywords["backbone_config"], keywords["**"]
        if callee in (copy.copy, copy.deepcopy):
            return self.across(args[0], self.copied)
        if callee is functools.partial:
            return args[0] if isinstance(args[0], Formula) else functools.partial(args[0], *args[1:], **keywords)
        if callee in (getattr, hasattr, setattr):
            return self.across(args[0], lambda owner: self.reflect(callee, owner, *args[1:]))
        home = getattr(callee, "__module__", None) or ""
        if callee.__name__ == "__init__" and isinstance(args[0], Instance):
            cls = next(cls for cls in args[0].cls.__mro__ if vars(cls).get("__init__") is callee)
            return self.call_method(Method(args[0], "__init__", cls), args[1:], keywords)
        if home.split(".")[0] == "torch" or callee in (torch.FloatTensor, torch.LongTensor):
            return tensors.function(callee.__name__, args, keywords)
        if home.startswith("transformers.") and isinstance(function := inspect.unwrap(callee), FunctionType):
            if function.__name__.startswith("is_") and not args:
                # A model has its tensors whether or not this machine has scipy.
                return "scipy" in function.__name__ or callee()
            *owner, name = function.__qualname__.split(".")
            module = sys.modules[function.__module__]
            return self.run(
                Function(sources.definition(module, owner[-1] if owner else None, name), module, None), args, keywords
            )
        return self.builtin(callee, args, keywords)

    def reflect(self, callee: Any, owner: Any, name: Any, *rest: Any) -> Any:
        if callee is setattr:
            return self.set_attribute(owner, name, rest[0])
        if not isinstance(name, str):
            raise NotImplementedError("an attribute whose name is a formula")
        if callee is hasattr:
            return self.has_attribute(owner, name)
        return self.fork(
            not rest or self.has_attribute(owner, name), lambda: self.attribute(owner, name), lambda: rest[0]
        )

    def call_on_class(self, callee: MethodType, args: list[Any], keywords: dict[str, Any]) -> Any:
        cls: Any = callee.__self__
        if callee.__name__ not in ("_from_config", "from_config"):
            home = next(base for base in cls.__mro__ if callee.__name__ in vars(base))
            return self.run_method(home, callee.__name__, [cls, *args], keywords)
        rest = {
            key: value
            for key, value in keywords.items()
            if key not in ("config", "dtype", "attn_implementation", "trust_remote_code")
        }

        def build(config: Any) -> Any:
            if not isinstance(config, Config):
                return Opaque("a model whose config is not a section")
            if not issubclass(cls, _BaseAutoModelClass):
                return self.construct(cls, [config], rest)
            auto = Auto(cls.__name__, config.section) if config.section in self.open_sections and not rest else None
            chosen = built_by(cls, config.cls)
            if chosen is None:
                return Opaque("a model that its Auto class does not build", auto)
            text = config.attributes.get("text_config")
            inner = isinstance(text, Config) and chosen.config_class is text.cls
            model = self.construct(chosen, [text if inner else config], rest)
            model.auto = None if inner else auto
            return model

        built = self.across(args[0] if args else keywords["config"], build)
        return Opaque(built.args[0]) if f.is_op(built, "unknown") else built

    def construct(self, cls: type, args: list[Any], keywords: dict[str, Any]) -> Any:
        instance = Instance(cls, self.path)
        failure = self.call(self.inherited(instance, "__init__", cls.__mro__), args, keywords)
        return Opaque(failure.args[0]) if f.is_op(failure, "unknown") else instance

    def call_method(self, method: Method, args: list[Any], keywords: dict[str, Any]) -> Any:
        owner, name, home = method.owner, method.name, method.home
        if home is None:
            return self.plain_method(owner, name, args)
        if home is PreTrainedConfig and name in ("__post_init__", "__init__"):
            return self.take_extras(owner, keywords)
        if home is PreTrainedConfig and name == "get_text_config":
            return self.text_config(owner)
        if home is PreTrainedConfig and name == "update":
            for key, value in args[0].items():
                self.set_attribute(owner, key, value)
            return None
        if home is PreTrainedConfig or name in ("to_dict", "convert_rope_params_to_dict", "standardize_rope_params"):
            return f.unknown(f"a config's {name}")
        if home is PreTrainedModel and name == "__init__":
            self.set_attribute(owner, "config", args[0] if args else keywords["config"])
            return None
        if home is object or name in WITHOUT_EFFECT or name.startswith(("_init_weight", "verify_", "validate")):
            return owner
        if home.__module__.startswith("torch."):
            return self.torch_method(owner, home, name, args, keywords)
        return self.run_method(home, name, [owner, *args], keywords)

    def torch_method(self, owner: Instance, home: type, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
        if name == "__init__":
            return self.start_layer(owner, home, args, keywords)
        if name == "append":
            return owner.numbered.append(self.path, args[0])
        if name == "extend":
            return self.extend(owner.numbered, args[0])
        if name == "update":
            return self.fill(owner, args[0])
        if name == "add_module":
            return owner.named.append(self.path, (args[0], args[1]))
        if name == "register_parameter":
            return self.set_attribute(owner, args[0], args[1])
        if name == "register_buffer":
            return self.set_attribute(owner, args[0], self.buffer(*args[1:], **keywords))
        if name == "insert" and args[0] == 0 and self.path == owner.birth:
            return owner.numbered.nodes.insert(0, args[1])
        if name == "insert":
            owner.named.append(self.path, ("", Opaque("a module that is inserted")))
        raise NotImplementedError(f"the module method {name}")

    def start_layer(self, owner: Instance, home: type, args: list[Any], keywords: dict[str, Any]) -> None:
        if home in (nn.ModuleDict, nn.ParameterDict) or (
            home is nn.Sequential and args and isinstance(args[0], (dict, Items))
        ):
            return self.fill(owner, args[0] if args else {})
        if home is nn.Sequential:
            return self.extend(owner.numbered, args[0].items if args and isinstance(args[0], Spread) else args)
        if home in (nn.ModuleList, nn.ParameterList):
            return self.extend(owner.numbered, args[0] if args else keywords.get("modules", ()))
        if home is nn.Module:
            return None
        signature = inspect.signature(nn.RNNBase.__init__ if home is nn.LSTM else home.__init__)  # type: ignore[misc]
        bound = signature.bind(owner, *(["LSTM"] if home is nn.LSTM else []), *args, **keywords)
        bound.apply_defaults()
        given = {name: value for name, value in bound.arguments.items() if name not in ("self", "args", "kwargs")}
        owner.attributes.update(given)
        if issubclass(home, nn.modules.conv._ConvNd):
            for name in ("kernel_size", "stride", "dilation"):
                owner.attributes[name] = layers.kernel(term(given[name]), int(home.__name__[-2]))
        for name, shape, condition, kind in layers.tensors_of(home, given):
            owner.attributes.pop(name, None)
            self.set_attribute(
                owner, name, self.fork(self.truth(condition), lambda: Tensor(shape, kind, self.path), lambda: None)
            )

    def fill(self, owner: Instance, entries: Any) -> None:
        pairs = tuple(entries.items()) if isinstance(entries, dict) else entries
        self.each(pairs, lambda _, pair: owner.named.append(self.path, (self.item(pair, 0), self.item(pair, 1))))

    def kept(self, data: Any, kind: str) -> Any:
        def of(one: Any) -> Any:
            shape = (
                one.shape
                if isinstance(one, Tensor)
                else one
                if f.is_op(one, "unknown")
                else f.unknown("a computed tensor")
            )
            return None if one is None else Tensor(shape, kind, self.path)

        return self.across(data, of)

    def buffer(self, data: Any = None, persistent: Any = True, tensor: Any = None) -> Any:
        data = tensor if data is None else data
        return self.fork(self.truth(persistent), lambda: self.kept(data, "buffer"), lambda: self.kept(data, ""))

    def normalize_weight(self, module: Instance, axis: int) -> Instance:
        weight = self.read(module.attributes["weight"])
        sizes = [size if number == axis else 1 for number, size in enumerate(weight.shape.args)]
        self.set_attribute(module, "weight", Tensor(weight.shape))
        self.set_attribute(module, "parametrizations.weight.original0", Tensor(term(sizes), "parameter", self.path))
        self.set_attribute(module, "parametrizations.weight.original1", Tensor(weight.shape, "parameter", self.path))
        return module

    def freeze_batch_norms(self, value: Any) -> None:
        """Detectors swap each for a module with the same tensors as buffers, less the count."""

        def visit(module: Any) -> None:
            if isinstance(module, Instance) and module.cls is nn.BatchNorm2d:
                self.set_attribute(module, "num_batches_tracked", None)
                for name in ("weight", "bias"):
                    self.set_attribute(module, name, self.kept(module.attributes[name], "buffer"))
            elif isinstance(module, Instance) and not isinstance(module, Config):
                for child in module.attributes.values():
                    self.freeze_batch_norms(child)
                self.each(module.numbered, lambda _, child: self.freeze_batch_norms(child))

        self.across(value, visit)

    def copied(self, value: Any) -> Any:
        if isinstance(value, Items):
            return self.mapped(value, lambda _, item: self.copied(item))
        if isinstance(value, Tensor):
            return Tensor(value.shape, value.kind, self.path)
        if not isinstance(value, Instance):
            return value
        clone = copy.copy(value)
        clone.birth = self.path
        clone.attributes = {name: self.copied(item) for name, item in value.attributes.items()}
        clone.numbered = self.copied(value.numbered)
        return clone
