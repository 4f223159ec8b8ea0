"""Finds the object that `file.py:expression` or `module:expression` names."""

import ast
import importlib
import os
import re
import sys
import traceback
import types
from pathlib import Path
from typing import Any

import farpickle
from farpickle._cli import UsageError
from farpickle._explain.advice import described

# Not __main__, so that the script's main block, which may be a whole job, does not run.
_SCRIPT_NAME = "__script__"
_TARGET = re.compile(r"((?:[A-Za-z]:[\\/])?[^:]+):(.+)", re.DOTALL)
_NEEDS_NO_PARENTHESES = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.List, ast.Dict)


def _run_script(file: Path) -> dict[str, Any]:
    module = sys.modules[_SCRIPT_NAME] = types.ModuleType(_SCRIPT_NAME)
    module.__file__ = str(file.absolute())
    farpickle.register_pickle_by_value(module)  # as what a script defines always goes
    sys.path.insert(0, str(file.resolve().parent))
    exec(compile(file.read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))
    return vars(module)


def _failure(doing: str, error: BaseException, source: str) -> UsageError:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(Path(source).absolute())]
    return UsageError(f"{doing} failed{f' in line {lines[-1]}' if lines else ''}. {described(error)}")


def resolve(target: str) -> tuple[object, str]:
    """The object, and a name for it that paths can start with."""
    found = _TARGET.fullmatch(target)
    if not found:
        raise UsageError(f"'{target}' is no target. Write file.py:expression or module:expression.")
    source, expression = found[1], found[2].strip()
    try:
        tree = ast.parse(expression, mode="eval")
    except (SyntaxError, ValueError):
        raise UsageError(f"'{expression}' is not a Python expression.") from None
    is_file = source.endswith(".py") or not all(part.isidentifier() for part in source.split("."))
    if is_file and not os.path.isfile(source):
        raise UsageError(f"There is no file '{source}'.")
    sys.argv[:] = [source]
    doing = f"{'Running' if is_file else 'Importing'} {source}"
    try:
        if is_file:
            names = _run_script(Path(source))
        else:
            sys.path.insert(0, os.getcwd())
            names = vars(importlib.import_module(source))
        doing = f"Evaluating '{expression}'"
        obj = eval(compile(tree, "<target>", "eval"), names)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - whatever ends the user's script is reported
        failure = _failure(doing, error, source)
        if is_file and isinstance(error, NameError | SystemExit):
            failure = UsageError(f"{failure} The file runs as an import does, without its __main__ block.")
        raise failure from None
    return obj, expression if isinstance(tree.body, _NEEDS_NO_PARENTHESES) else f"({expression})"
