"""ONNX Runtime's sessions. One keeps only the name of its file, which may be another by now."""

import os
import weakref
from typing import Any

import numpy

from farpickle._interruptions import is_interruption
from farpickle._recipes import trials
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.open_files import located
from farpickle._recipes.rows import sendable
from farpickle.restore import rows as restore
from farpickle.restore.file_identity import identity_of

_ADVICE = "Send the model's file, and load it on the worker."
_EXTERNAL_DATA = b"\n\x08location"  # the key with which a tensor names another file
_OWN = (
    "_sess _sess_options _sess_options_initial _model_path _model_bytes _read_config_from_model "
    "_fallback_providers _inputs_meta _outputs_meta _overridable_initializers _input_meminfos "
    "_input_epdevices _model_meta _providers _provider_options _profiling_start_time_ns _from_model_package "
    "_captured_graph_bindings _enable_fallback _output_meminfos"
)
_ITEM_TYPES = {"float": "float32", "double": "float64", "string": "object"}
_checked: weakref.WeakKeyDictionary[Any, object] = weakref.WeakKeyDictionary()


def _sample(entry: Any) -> Any:
    kind = entry.type.removeprefix("tensor(").removesuffix(")")
    shape = [size if isinstance(size, int) else 1 for size in entry.shape]
    return numpy.full(shape, "a" if kind == "string" else 1, _ITEM_TYPES.get(kind, kind))


def _answer(session: Any) -> list[Any]:
    """Its inputs and outputs, and what it makes of ones, if it takes those."""
    import onnxruntime

    entries = [(each.name, each.type, each.shape) for each in (*session.get_inputs(), *session.get_outputs())]
    quiet = onnxruntime.RunOptions()
    quiet.log_severity_level = 4
    try:
        return [
            entries,
            *session._sess.run(
                [each.name for each in session.get_outputs()],
                {each.name: _sample(each) for each in session.get_inputs()},
                quiet,
            ),
        ]
    except Exception as error:
        if is_interruption(error):
            raise
        return [entries]


def _is_alike(one: Any, other: Any) -> bool:
    if isinstance(one, numpy.ndarray) and one.dtype.kind == "f":
        return one.shape == other.shape and bool(numpy.allclose(one, other, rtol=1e-4, equal_nan=True))
    return repr(one) == repr(other)


def _check(session: Any, opener: Any, path: str, identity: object) -> None:
    if _checked.get(session) == identity:
        return
    with trials.trial_copy(session, lambda: opener(path), (), closes=False) as copy:
        ours, theirs = _answer(session), _answer(copy)
    if len(ours) != len(theirs) or not all(map(_is_alike, ours, theirs)):
        raise Refusal(
            f"The file {path!r} now gives other results than the session, or the model is random.", _ADVICE
        )
    _checked[session] = identity


@rebuilds
def session(obj: Any, context: Context) -> Any:
    added = trials.added_by_user(obj, _OWN.split()) or None
    options = {"sess_options": obj._sess_options_initial and obj.get_session_options()}
    options["providers"] = [(name, obj.get_provider_options().get(name, {})) for name in obj.get_providers()]
    options["enable_fallback"] = obj._enable_fallback
    opener = sendable(type(obj), options)
    if obj._model_bytes is not None:
        return opener, (obj._model_bytes,), added
    path, _ = located(obj._model_path, context)
    _check(obj, opener, path, identity := identity_of(path))
    with open(path, "rb") as file:
        model = file.read()
    if _EXTERNAL_DATA not in model:
        return opener, (model,), added
    context.reads([os.path.dirname(path)])  # with the files that it names
    return context.reopens(f"the model {path}", (restore.reopened, (opener, path, identity, []), added))
