"""torch: tensors, storages, layers, optimizers and schedulers.

torch's own functions would enlarge a storage that is too small for a tensor, so tensors are made anew.
"""

import collections
import io
import math
import pickle
from typing import Any

from farpickle import _core
from farpickle._load import gates, torch_storages
from farpickle._trust import general
from farpickle._trust.entries import (
    ARGUMENT,
    AS_USUAL,
    HELD,
    PLAIN,
    USUAL,
    State,
    called,
    instances,
    is_sizes,
    is_unknown,
    require,
    reviewed,
    table,
)
from farpickle._trust.torch_classes import LAYERS, OPTIMIZERS, SCHEDULERS

# ---- Storages ----


def _from_buffer(gate: Any, buffer: Any, *rest: Any) -> Any:
    import torch

    require(type(buffer) in (bytes, bytearray, _core.RawBuffer), "would show the addresses of objects")
    require(rest == ("native", -1, 0, torch.uint8), "has other arguments than usual")
    return AS_USUAL


def _from_bytes(gate: Any, data: Any) -> Any:
    """How pickle writes a storage: a whole file of torch.save, which is loaded through the same gate."""
    require(type(data) in (bytes, bytearray), "gets no bytes")
    if gate.is_dry and not data:  # a checkpoint's buffer, which only the real run reads
        return AS_USUAL
    try:
        stream, storages = torch_storages.read_legacy(io.BytesIO(data), gate.placer)
    except pickle.UnpicklingError:  # torch would run its first pickle all the same
        _core.run(memoryview(bytes(data)), gate, None, None, None)
        require(False, "gets no file of torch.save")
    storage = _core.run(memoryview(stream), gate, storages, None, None)
    require(gate.is_dry or type(storage).__name__.endswith("Storage"), "gets no storage")
    return storage


def _to_device(gate: Any, storage: Any, location: Any) -> Any:
    import torch

    require(type(storage) is torch.UntypedStorage and type(location) is str, "moves something else")
    gate.charge(storage.nbytes())
    return AS_USUAL


def _typed_storage(gate: Any, *, wrap_storage: Any, dtype: Any, _internal: Any) -> Any:
    import torch

    require(type(wrap_storage) is torch.UntypedStorage and type(dtype) is torch.dtype, "wraps no storage")
    return vars(torch)["TypedStorage"](wrap_storage=wrap_storage, dtype=dtype, _internal=True)


# ---- Tensors ----


def _untyped(storage: Any, dtype: Any, offset: Any, size: Any, stride: Any) -> Any:
    import torch

    untyped = storage._untyped_storage if type(storage) is torch.TypedStorage else storage
    require(type(untyped) is torch.UntypedStorage and type(dtype) is torch.dtype, "has no storage")
    require(
        is_sizes([offset]) and is_sizes(size) and is_sizes(stride) and len(size) == len(stride),
        "has no shape",
    )
    last = offset + sum((length - 1) * step for length, step in zip(size, stride, strict=True))
    require(0 in size or (last + 1) * dtype.itemsize <= untyped.nbytes(), "reaches outside its storage")
    return untyped


def _view(storage: Any, dtype: Any, *layout: Any) -> Any:
    import torch

    untyped = _untyped(storage, dtype, *layout)
    require(".q" not in str(dtype), "has a quantized dtype")
    return torch.empty(0, dtype=dtype, device=untyped.device).set_(untyped, *layout)


def _require_tensors(*values: Any) -> None:
    import torch

    require(all(isinstance(each, torch.Tensor) for each in values), "gets no tensor")


def _require_no_hooks(hooks: Any) -> None:
    require(hooks is None or (type(hooks) in (dict, collections.OrderedDict) and not hooks), "has hooks")


def _tensor_v3(
    gate: Any, storage: Any, offset: Any, size: Any, stride: Any, *rest: Any, has_dtype: bool = True
) -> Any:
    import torch

    needs_grad, hooks, *more = rest or (False, None)
    _require_no_hooks(hooks)
    tensor = _view(
        storage, more.pop(0) if has_dtype else getattr(storage, "dtype", None), offset, size, stride
    )
    if more and more[0]:
        require(type(more[0]) is dict and more[0].keys() <= {"conj", "neg"}, "has other flags than usual")
        torch._utils.set_tensor_metadata(tensor, more[0])
    return tensor.requires_grad_(needs_grad)


def _tensor_v2(gate: Any, *arguments: Any) -> Any:
    return _tensor_v3(gate, *arguments, has_dtype=False)


def _empty(gate: Any, size: Any, *, dtype: Any, device: Any) -> Any:
    import torch

    require(
        size == 0 and type(dtype) is torch.dtype and device == "cpu",
        "would show memory that was never written",
    )
    return torch.empty(0, dtype=dtype, device="cpu")


def _of_bytes(gate: Any, data: Any, *, dtype: Any) -> Any:
    import torch

    require(type(data) is bytearray and dtype is torch.uint8, "would show the addresses of objects")
    return torch.frombuffer(bytearray(data), dtype=dtype).clone()


def _set(gate: Any, empty: Any, storage: Any, *layout: Any) -> Any:
    _require_tensors(empty)
    return _view(storage, empty.dtype, *layout)


def _requires_grad(gate: Any, tensor: Any, needs_grad: Any) -> Any:
    _require_tensors(tensor)
    return tensor.detach().requires_grad_(needs_grad)


def _with_state(gate: Any, tensor: Any, state: Any) -> Any:
    for attributes in state if type(state) is tuple else [state]:
        require(attributes is None or type(attributes) is dict, "has another state than usual")
        for name, value in (attributes or {}).items():
            general.set_attribute(gate, tensor, name, value)
    return tensor


def _parameter(gate: Any, tensor: Any, needs_grad: Any = True, hooks: Any = None, state: Any = None) -> Any:
    import torch

    _require_tensors(tensor)
    _require_no_hooks(hooks)
    return _with_state(gate, torch.nn.Parameter(tensor, needs_grad), state)


def _of_class(gate: Any, function: Any, cls: Any, arguments: Any, state: Any) -> Any:
    require(type(arguments) is tuple and gate.name_of(function), "calls no function")
    is_own = gate.spelling(cls) in (
        "torch.Tensor",
        "torch.nn.parameter.Parameter",
        "torch.nn.parameter.Buffer",
    )
    is_judged = is_unknown(cls) or (gate.is_dry and gate.spelling(cls) in gate.reasons)
    require(is_own or is_judged or gate.is_trusted(cls), "makes another class than a tensor")
    tensor = gate.apply(gates.CALL, function, arguments)
    if gate.is_dry or is_unknown(cls):
        gate.made.append(state)
        return _core.Placeholder(cls.name if is_unknown(cls) else "torch.Tensor", (tensor,), state)
    _require_tensors(tensor)
    tensor = tensor if type(tensor) is gate.target(cls) else tensor.as_subclass(gate.target(cls))
    if not is_own and type(tensor).__setstate__.__module__ != "torch._tensor":
        tensor.__setstate__(state)
        return tensor
    return _with_state(gate, tensor, state)


def _sparse(gate: Any, layout: Any, parts: Any) -> Any:
    import torch

    count = 2 if layout is torch.sparse_coo else 3
    require(type(parts) is tuple and type(layout) is torch.layout and is_sizes(parts[count]), "has no shape")
    _require_tensors(*parts[:count])
    require(all(each.layout is torch.strided for each in parts[:count]), "has sparse parts")
    gate.charge(sum(8 * each.numel() for each in parts[:count]))
    checks = not parts[0].is_meta
    try:
        if count == 2:
            return torch.sparse_coo_tensor(
                *parts[:3], check_invariants=checks, is_coalesced=(*parts, None)[3]
            )
        return torch.sparse_compressed_tensor(*parts, layout=layout, check_invariants=checks)
    except RuntimeError:
        return require(False, "has an index outside its shape")


def _quantized(gate: Any, storage: Any, offset: Any, size: Any, stride: Any, scheme: Any, *rest: Any) -> Any:
    import torch

    require(type(storage) is torch.TypedStorage and type(scheme) is tuple, "has no storage")
    # Some dtypes have several items in a byte, which torch's own check does not know either.
    _untyped(storage, storage.dtype, offset, size, stride)
    _require_no_hooks(rest[-1])
    gate.charge(8 * (math.prod(size) + sum(size)))
    return AS_USUAL


# ---- Layers and optimizers ----


def _check_layer(gate: Any, layer: Any, state: Any) -> Any:
    """Its __getattr__ shows the keys of these three as attributes."""
    require(type(state) is dict, "has another state than usual")
    for part in (state[key] for key in ("_parameters", "_buffers", "_modules") if key in state):
        require(type(part) in _DICTS, "has another state than usual")
        gate.check_attributes(layer, part, False)
        gate.seal(part)
    return AS_USUAL


def _check_optimizer(gate: Any, optimizer: Any, state: Any) -> Any:
    """Its __setstate__ calls methods of these parts."""
    require(type(state) is dict and type(state.get("param_groups")) is list, "has another state than usual")
    slots, groups = state.get("state"), state["param_groups"]
    require(type(slots) in _DICTS and getattr(slots, "default_factory", dict) is dict, "has no state")
    require(
        all(type(part) in _DICTS[:2] for part in (state.get("defaults"), *groups, *slots.values())),
        "has no dicts",
    )
    for group in groups:
        require(type(group.get("params")) is list, "has no parameters")
        gate.charge(8 * len(group["params"]))
        _require_tensors(*group["params"])
    return AS_USUAL


def _check_recurrent(gate: Any, layer: Any, state: Any) -> Any:
    """Its __setstate__ makes names for every layer that the state claims."""
    require(type(state) is dict and type(state.get("num_layers")) is int, "has another state than usual")
    gate.charge(2048 * state["num_layers"])
    return _check_layer(gate, layer, state)


_DICTS = (dict, collections.OrderedDict, collections.defaultdict)
_LAYER, _OPTIMIZER = instances(State(_check_layer)), instances(State(_check_optimizer))
WITH_KEYWORDS: dict[str, Any] = {
    "torch.empty": _empty,
    "torch.TypedStorage": _typed_storage,
    "torch._C._VariableFunctionsClass.frombuffer": _of_bytes,
}
_DTYPES = (
    "bfloat16 bits16 bits1x8 bits2x4 bits4x2 bits8 bool complex128 complex32 complex64 float16 float32 "
    "float4_e2m1fn_x2 float64 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu int1 "
    "int16 int2 int3 int32 int4 int5 int6 int64 int7 int8 qint32 qint8 quint2x4 quint4x2 quint8 uint1 "
    "uint16 uint2 uint3 uint32 uint4 uint5 uint6 uint64 uint7 uint8"
)
_SCHEMES = (
    "per_channel_affine per_channel_affine_float_qparams per_channel_symmetric per_tensor_affine "
    "per_tensor_symmetric channels_last channels_last_3d contiguous_format preserve_format"
)

NAMES = {
    **table({f"torch.nn.modules.{module}": {names: _LAYER} for module, names in LAYERS.items()}),
    **table(
        {f"torch.optim torch.optim.{module}": {names: _OPTIMIZER} for module, names in OPTIMIZERS.items()}
    ),
    **table({"torch.optim.lr_scheduler": {SCHEDULERS: PLAIN}}),
    **table(
        {
            "torch torch.cuda": {" ".join(torch_storages.KINDS): ARGUMENT},
            "torch": {
                f"{_DTYPES} {_SCHEMES}": HELD,
                "Size": called("l"),
                "device": called("s|si"),
                "Tensor TypedStorage empty": ARGUMENT,
                "Tensor.set_": called("", _set),
                "Tensor.requires_grad_": called("", _requires_grad),
                "UntypedStorage": called("-"),
                "UntypedStorage.from_buffer": called("", _from_buffer),
            },
            "torch._C": {
                "Generator": called("-|.", state=USUAL),
                "_VariableFunctionsClass _VariableFunctionsClass.frombuffer": ARGUMENT,
            },
            "torch._C._nn": {"gelu": HELD},
            "torch._tensor": {"_rebuild_from_type_v2": reviewed(_of_class)},
            "torch._utils": {
                "_rebuild_meta_tensor_no_storage": called(".lli"),
                "_rebuild_parameter _rebuild_parameter_with_state": called("", _parameter),
                "_rebuild_qtensor": called("", _quantized),
                "_rebuild_sparse_tensor": called("", _sparse),
                "_rebuild_tensor _rebuild_tensor_v2": called("", _tensor_v2),
                "_rebuild_tensor_v3": called("", _tensor_v3),
            },
            "torch.nn torch.nn.parameter": {"Parameter": called("", _parameter), "Buffer": ARGUMENT},
            "torch.nn.functional": {"elu leaky_relu relu sigmoid silu softmax softplus tanh": HELD},
            "torch.nn.modules.rnn": {"GRU LSTM RNN": instances(State(_check_recurrent))},
            "torch.serialization": {
                "_get_layout": called("s"),
                "default_restore_location": called("", _to_device),
            },
            "torch.storage": {"_load_from_bytes": reviewed(_from_bytes), "UntypedStorage": ARGUMENT},
        }
    ),
}
