"""torch's generators and parametrized modules. The extension writes tensors itself."""

import functools
import io
from typing import Any

import torch
from torch.nn.utils import parametrize

from farpickle._by_value.states import state_of
from farpickle._recipes.accounting import names_used_by
from farpickle._recipes.context import Context, rebuilds
from farpickle._recipes.parts import plain_copy
from farpickle.restore import torch_modules as restore


class _ArrivesAsTensor:
    """An engine would put a real tensor in shared memory, and free that before the receiver starts."""

    def __init__(self, data: bytearray) -> None:
        self.data = data

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(torch.frombuffer, dtype=torch.uint8), (self.data,)


def generator(obj: torch.Generator, context: Context) -> Any:
    make, arguments, state = obj.__reduce__()[:3]
    parts = [_ArrivesAsTensor(bytearray(part.tolist())) if torch.is_tensor(part) else part for part in state]
    return make, arguments, tuple(parts)


def data_loader(loader: Any, context: Context) -> Any:
    """It keeps its iterator only for the persistent workers, and each epoch starts that anew."""
    if not context.rebuild or vars(loader).get("_iterator") is None:
        return NotImplemented
    return plain_copy(loader, {"_iterator": None})


def parametrized_module(module: Any, context: Context) -> Any:
    """torch gives each such module a class of its own, whose __getstate__ only raises."""
    refuser = getattr(vars(type(module)).get("__getstate__"), "__module__", None)
    if refuser != parametrize.__name__ or not context.rebuild:
        return NotImplemented
    cls: Any = type(module).__bases__[0]
    return restore.parametrized, (cls, list(module.parametrizations)), state_of(module, cls)


@rebuilds
def script_module(module: Any, context: Context) -> Any:
    """The archive has copies of its tensors. Those that an optimizer or the like holds too are put back."""
    named = [*module.named_parameters(remove_duplicate=False), *module.named_buffers(remove_duplicate=False)]
    tensors = {id(tensor): tensor for _, tensor in named}
    shared = {key for key, tensor in tensors.items() if module is not context.root and context.shares(tensor)}
    if context.is_rehearsal:
        return int, ()
    archive = io.BytesIO()
    torch.jit.save(module, archive)
    archive.seek(0)
    inner = vars(module).get("_actual_script_module", module)  # a traced module puts attributes there
    own = (
        names_used_by(type(module))
        | names_used_by(torch.jit.RecursiveScriptModule)
        | set(vars(torch.nn.Module()))
    )
    added = {
        name: each
        for name, each in (vars(module) | vars(inner)).items()
        if name not in own and not isinstance(each, torch.ScriptMethod)
    }
    state = {name: tensor for name, tensor in named if id(tensor) in shared}, added
    return torch.jit.load, (archive,), state if any(state) else None, None, None, restore.fill_scripted
