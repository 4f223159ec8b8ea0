"""What to tell the user about an object whose reducer failed."""

import functools
import sys
import sysconfig
from pickle import PicklingError

from farpickle._recipes import full_name

_ON_THE_WORKER = "Create it on the worker, or leave it out in its owner's __getstate__."
_GENERAL = "Create it on the worker, or teach farpickle its type with farpickle.register."
_LOCK = ("A lock belongs to one process.", _ON_THE_WORKER)
_COROUTINE = ("A coroutine cannot move.", "Send the async function and its arguments.")

# A class's __module__ and __qualname__ -> the reason and the advice. Subclasses are covered.
_BY_TYPE = {
    "_io._IOBase": ("This open file cannot move.", "Send its path, and open it on the worker."),
    "_socket.socket": ("A socket belongs to one process.", "Send the address, and connect on the worker."),
    "_thread.RLock": _LOCK,
    "_thread.lock": _LOCK,
    "builtins.PyCapsule": ("A raw pointer means nothing in another process.", _ON_THE_WORKER),
    "builtins.async_generator": _COROUTINE,
    "builtins.coroutine": _COROUTINE,
    "builtins.frame": ("A frame of running code cannot move.", "Send the values that you need from it."),
    "builtins.generator": (
        "A generator cannot move.",
        "Send a list of its items, or the generator function and its arguments.",
    ),
    "builtins.traceback": ("A traceback cannot move.", "Send the text from traceback.format_tb."),
}


def reason_and_advice(obj: object, error: BaseException) -> tuple[str, str]:
    if is_objection(error):
        for base in type(obj).__mro__:
            if known := _BY_TYPE.get(full_name(base)):
                return known
    try:
        text = str(error).strip().rstrip(".")
    except Exception:
        text = ""
    if not (text and is_objection(error)):
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    return f"{text[:1].upper()}{text[1:]}.", _GENERAL


def is_objection(error: BaseException) -> bool:
    """Whether it is how reducers say no. Handlers for these types catch UnpicklableError too."""
    return type(error) in (TypeError, PicklingError)


@functools.cache
def _library_folders() -> tuple[str, str]:
    return sysconfig.get_path("purelib"), sysconfig.get_path("platlib")


def owners_of(error: BaseException) -> set[str]:
    """Whose Python code the exception went through: any of "python", "library" and "user"."""
    owners = set()
    traceback = error.__traceback__
    while traceback:
        frame = traceback.tb_frame
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        file = frame.f_code.co_filename
        if package == "farpickle" or package in sys.stdlib_module_names:
            owners.add("python")
        elif file.startswith(_library_folders()) or file.endswith(("stringsource", "<stringsource>", ".pyx")):
            owners.add("library")
        else:
            owners.add("user")
        traceback = traceback.tb_next
    return owners
