"""farpickle run: Python itself runs the script, so everything but the serializer is as usual."""

import argparse
import os
import signal
import subprocess
import sys

from farpickle._cli import UsageError
from farpickle._engines.children import hooked_environment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "farpickle run [-h] (SCRIPT | -m MODULE | -c CODE) [ARG ...]"
    parser.epilog = "Everything after `run` goes to python unchanged."


def _interpreter_options() -> list[str]:
    """Those that this process was started with. The environment must count, so -E is left to run()."""
    options: list[str] = vars(subprocess)["_args_from_interpreter_flags"]()
    if sys.flags.isolated:
        options += ["-s", "-P"]
    if getattr(sys.__stdout__, "write_through", False):
        options.append("-u")
    return [option for option in options if option not in ("-I", "-E")]


def run(arguments: argparse.Namespace) -> int:
    if not arguments.words:
        raise UsageError("give a script, or -m and a module")
    if sys.flags.no_site or arguments.words[0] in ("-S", "-I", "-E"):
        raise UsageError("python's options -S, -I and -E would keep the engines from being hooked")
    environment = dict(os.environ)
    if sys.flags.ignore_environment:
        environment = {name: value for name, value in environment.items() if not name.startswith("PYTHON")}
    environment = hooked_environment(environment, (), shows_progress=os.isatty(2))
    command = [sys.executable, *_interpreter_options(), *arguments.words]
    if os.name != "nt":
        os.execve(sys.executable, command, environment)
    # Windows cannot replace a process. Its console sends Ctrl-C to the child as well.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command, env=environment)
