"""What to tell the user about an object whose reducer failed."""

import sys
from pickle import PicklingError

from farpickle._interruptions import is_interruption
from farpickle._recipes.parts import library_folders

GENERAL = "Create it on the worker, or leave it out with omit=."
FIX_REDUCER = "Fix its __reduce__ or __getstate__, or leave it out with omit=."

_OF_CYTHON = ("stringsource", "<stringsource>", "(tree fragment)", ".pyx", ".pxi")

NOT_REBUILT = (
    "It would be rebuilt on arrival, and rebuild=False forbids that.",
    "Pass rebuild=True, create it on the worker, or leave it out with omit=.",
)


def described(error: BaseException) -> str:
    """The exception as a sentence."""
    try:
        text = str(error).strip().rstrip(".")
    except Exception as raised:
        if is_interruption(raised):
            raise
        text = ""
    if not (text and is_objection(error)):
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    return f"{text[:1].upper()}{text[1:]}."


def reason_and_advice(error: BaseException, owners: set[str]) -> tuple[str, str]:
    return described(error), FIX_REDUCER if "user" in owners and not is_objection(error) else GENERAL


def is_objection(error: BaseException) -> bool:
    """Whether it is how reducers say no. Handlers for these types catch UnpicklableError too."""
    return type(error) in (TypeError, PicklingError)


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
        elif (
            file.startswith(library_folders())
            or file.endswith(_OF_CYTHON)
            or "_cython__" in frame.f_code.co_name
        ):
            owners.add("library")
        else:
            owners.add("user")
        traceback = traceback.tb_next
    return owners
