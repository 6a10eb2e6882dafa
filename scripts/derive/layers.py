"""The tensors of torch's own layers, from their constructors' arguments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from torch import nn

from . import formula as f
from .values import term

Declared = tuple[str, Any, Any, str]
"""A name, a shape, the condition under which it exists, and parameter or buffer."""

NOT_MODELLED = (
    nn.RNNBase,
    nn.Bilinear,
    nn.AdaptiveLogSoftmaxWithLoss,
    nn.TransformerEncoderLayer,
    nn.TransformerDecoderLayer,
    nn.EmbeddingBag,
)


def tensors_of(cls: type, given: dict[str, Any]) -> Iterator[Declared]:
    a = {name: term(value) for name, value in given.items()}

    def parameter(name: str, sizes: Any, condition: Any = True) -> Declared:
        return name, term(sizes), condition, "parameter"

    def affine(shape: Any, condition: Any) -> list[Declared]:
        return [parameter("weight", shape, condition), parameter("bias", shape, f.both(condition, a.get("bias", True)))]

    if issubclass(cls, nn.Linear):
        yield parameter("weight", [a["out_features"], a["in_features"]])
        yield parameter("bias", [a["out_features"]], a["bias"])
    elif issubclass(cls, nn.Embedding):
        yield parameter("weight", [a["num_embeddings"], a["embedding_dim"]])
    elif issubclass(cls, nn.modules.conv._ConvNd):
        outer, inner = (a["in_channels"], a["out_channels"])[:: 1 if "Transpose" in cls.__name__ else -1]
        inner = inner if a["groups"] == 1 else 1 if a["groups"] is inner else f.binary("//", inner, a["groups"])
        yield parameter("weight", f.binary("+", term([outer, inner]), kernel(a["kernel_size"], int(cls.__name__[-2]))))
        yield parameter("bias", [a["out_channels"]], a["bias"])
    elif issubclass(cls, nn.LayerNorm):
        yield from affine(_sizes(a["normalized_shape"]), a["elementwise_affine"])
    elif issubclass(cls, nn.RMSNorm):
        yield parameter("weight", _sizes(a["normalized_shape"]), a["elementwise_affine"])
    elif issubclass(cls, nn.GroupNorm):
        yield from affine([a["num_channels"]], a["affine"])
    elif issubclass(cls, nn.modules.batchnorm._NormBase):
        yield from affine([a["num_features"]], a["affine"])
        for name, sizes in (
            ("running_mean", [a["num_features"]]),
            ("running_var", [a["num_features"]]),
            ("num_batches_tracked", []),
        ):
            yield name, term(sizes), a["track_running_stats"], "buffer"
    elif issubclass(cls, nn.PReLU):
        yield parameter("weight", [a["num_parameters"]])
    elif (
        issubclass(cls, nn.MultiheadAttention) and a["kdim"] is None and a["vdim"] is None and a["add_bias_kv"] is False
    ):
        width = a["embed_dim"]
        yield parameter("in_proj_weight", [f.binary("*", 3, width), width])
        yield parameter("in_proj_bias", [f.binary("*", 3, width)], a["bias"])
        yield parameter("out_proj.weight", [width, width])
        yield parameter("out_proj.bias", [width], a["bias"])
    elif issubclass(cls, nn.GRUCell):
        yield from _recurrent("", 3, a["input_size"], a["hidden_size"], a["bias"])
    elif issubclass(cls, nn.LSTM) and a["bidirectional"] is False:
        for layer in range(8):
            inputs = a["hidden_size" if layer else "input_size"]
            for name, shape, condition, kind in _recurrent(f"_l{layer}", 4, inputs, a["hidden_size"], a["bias"]):
                yield name, shape, f.both(f.binary("<", layer, a["num_layers"]), condition), kind
        yield parameter("more", f.unknown("more than eight recurrent layers"), f.binary(">", a["num_layers"], 8))
    elif issubclass(cls, (*NOT_MODELLED, nn.MultiheadAttention)):
        raise NotImplementedError(f"the layer {cls.__name__}")


def _recurrent(suffix: str, gates: int, inputs: Any, width: Any, bias: Any) -> Iterator[Declared]:
    rows = f.binary("*", gates, width)
    for name, columns in ("ih", inputs), ("hh", width):
        yield f"weight_{name}{suffix}", term([rows, columns]), True, "parameter"
        yield f"bias_{name}{suffix}", term([rows]), bias, "parameter"


def _sizes(value: Any) -> Any:
    return value if f.is_op(value, "list") else term([value])


def kernel(value: Any, rank: int) -> Any:
    if f.is_op(value, "list"):
        return value
    return term([value] * rank if isinstance(value, int) else [f.call("side", value, axis) for axis in range(rank)])
