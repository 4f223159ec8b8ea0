"""Training tools, inference and solvers. _recipes/onnx_sessions.py has ONNX Runtime's session."""

import os
from typing import Any

from farpickle._interruptions import ignoring
from farpickle._recipes.rows import attributes, export
from farpickle._recipes.trials import native_fields

# The options have no list of their entries, so these are asked for one by one.
_ONNX_ENTRIES = (
    "disable_prepacking use_env_allocators load_model_format save_model_format set_denormal_as_zero "
    "disable_quant_qdq enable_quant_qdq_cleanup use_device_allocator_for_initializers "
    "intra_op.allow_spinning inter_op.allow_spinning dynamic_block_base force_spinning_stop "
    "strict_shape_type_inference disable_cpu_ep_fallback intra_op_thread_affinities qdqisint8allowed "
    "x64quantprecision"
)


def _onnx_settings(options: Any) -> list[tuple[Any, ...]]:
    steps: list[tuple[Any, ...]] = [(setattr, *field) for field in native_fields(options).items()]
    for name in _ONNX_ENTRIES.split():
        with ignoring(RuntimeError):
            key = f"session.{name}"
            steps.append(("add_session_config_entry", key, options.get_session_config_entry(key)))
    return steps


def _new_event_file(writer: Any) -> dict[str, Any]:
    """With purge_step, the copy's new file would hide what the original has written since that step."""
    folder = writer.log_dir if "://" in str(writer.log_dir) else os.path.abspath(writer.log_dir)
    return {"file_writer": None, "all_writers": None, "purge_step": None, "log_dir": folder}


ROWS = [
    attributes(
        "accelerate.utils.operations.ConvertOutputsToFp32", note="a prepared model keeps its mixed precision"
    ),
    attributes(
        "torch.utils.tensorboard.SummaryWriter",
        _new_event_file,
        note="writes a new event file in the same folder",
    ),
    export(
        "onnxruntime.SessionOptions",
        then=_onnx_settings,
        refuses={"providers were added to it": lambda options: getattr(options, "has_providers", bool)()},
    ),
    export(
        "faiss.ClusteringParameters",
        then=lambda settings: [(setattr, *field) for field in native_fields(settings).items()],
        ignores=["this"],
        note="so `faiss.Kmeans` travels",
    ),
    export(
        "ortools.sat.python.cp_model_helper.CpModelProto",
        then=lambda proto: [("parse_text_format", str(proto))],
        trial=False,
    ),
    export(
        "ortools.sat.python.cp_model.CpModel",
        lambda model: [model.proto],
        then=lambda model: [("rebuild_constant_map",)],
        ignores=["model_proto"],
        note="with its variables",
    ),
    export(
        "z3.ExprRef",
        lambda term: [term.serialize()],
        "z3:deserialize",
        refuses={"it has a context of its own": lambda term: term.ctx is not __import__("z3").main_ctx()},
        ignores=["ast"],
        observe=lambda term: {"term": term.sexpr()},
    ),
]
