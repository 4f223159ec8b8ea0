"""Notes on exceptions, which Python 3.10 lacks."""

import sys


def told(error: BaseException) -> str:
    """Its text with its notes."""
    text = str(error)
    return " ".join([text, *(note for note in getattr(error, "__notes__", ()) if note not in text)])


def add_note(error: BaseException, note: str) -> None:
    if sys.version_info >= (3, 11):
        error.add_note(note)
        return
    vars(error).setdefault("__notes__", []).append(note)
    # Python 3.10 prints no notes. Other errors may have a handler that reads their arguments.
    if type(error) in (ImportError, ModuleNotFoundError, AttributeError) and len(error.args) == 1:
        error.args = (f"{error}\n{note}",)
        if isinstance(error, ImportError):
            error.msg = error.args[0]
