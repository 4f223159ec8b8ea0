"""Objects that belong to one process, though their parts might travel."""

import sys
from typing import Any

from farpickle._recipes.context import Context, Refusal


def _refuse(context: Context, reason: str, advice: str, kind: type[Exception] | None = None) -> Any:
    if context.rebuild or context.by_value:
        raise Refusal(reason, advice, kind)
    return NotImplemented  # as strict as pickle, and with its errors


def _is_starting_a_process() -> bool:
    return sys.modules["multiprocessing.context"].get_spawning_popen() is not None


def subprocess(obj: object, context: Context) -> Any:
    advice = "Start it on the worker, or send its pid or its output."
    return _refuse(context, "A subprocess belongs to the process that started it.", advice)


def event_loop(obj: object, context: Context) -> Any:
    advice = "Call asyncio.get_running_loop() on the worker instead of keeping the loop."
    return _refuse(context, "An event loop belongs to one process.", advice)


def selector(obj: object, context: Context) -> Any:
    return _refuse(context, "A selector watches the files of one process.", "Create it on the worker.")


def process_pool(obj: object, context: Context) -> Any:
    advice = "Create it on the worker, or use a ProcessPoolExecutor, which travels when idle."
    return _refuse(
        context, "A multiprocessing pool belongs to the process that started it.", advice, NotImplementedError
    )


def inherited_only(obj: object, context: Context) -> Any:
    if _is_starting_a_process():
        return NotImplemented
    return _refuse(
        context,
        "It reaches another process only through inheritance, as that process starts.",
        "Pass it to Process(args=...) or a pool's initargs, or use one from multiprocessing.Manager().",
        RuntimeError,
    )


def connection(obj: object, context: Context) -> Any:
    advice = "Pass it through multiprocessing itself, or send an address to connect to."
    return _refuse(context, "The end of a pipe belongs to one process.", advice)


def c_data(obj: Any, context: Context) -> Any:
    try:
        return obj.__reduce__()
    except ValueError:
        advice = "Send the data that it points to, and make the pointer on the worker."
        return _refuse(context, "A raw pointer means nothing in another process.", advice, ValueError)


def context_token(obj: object, context: Context) -> Any:
    advice = "Set the variable on the worker, and keep that token."
    return _refuse(context, "A token resets a variable only in the context that made it.", advice)
