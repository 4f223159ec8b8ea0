"""The command line: one file and one row per command.

A command's file has `add_arguments(parser)` and `run(arguments)`, which returns the exit status.
"""

import argparse
import importlib
import sys
from collections.abc import Sequence

import farpickle

COMMANDS = {
    "run": "run a script as python would, with every engine hooked",
    "explain": "say whether an object can be sent, what stops it, and what makes it large",
    "inspect": "say what a pickle would import and what it holds, without running it",
    "verify": "check checkpoints and other pickles for damage, without running them",
}

WRONG_USE = 2
INTERRUPTED = 130


class UsageError(Exception):
    """Ends the command with its text and the status WRONG_USE."""


def complain(command: str, error: Exception) -> None:
    from farpickle._text import printable

    print(f"farpickle {command}: {printable(str(error), 1000)}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="farpickle", description="Sends Python objects to other processes.")
    parser.add_argument("--version", action="version", version=f"farpickle {farpickle.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        if words[:1] == [name]:
            module = importlib.import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    passes_through = words[:1] == ["run"] and words[1:2] not in (["-h"], ["--help"])
    arguments = parser.parse_args(words[:1] if passes_through else words)
    arguments.words = words[1:]
    try:
        return int(arguments.run(arguments))
    except UsageError as error:
        complain(arguments.command, error)
        return WRONG_USE
    except KeyboardInterrupt:
        return INTERRUPTED
