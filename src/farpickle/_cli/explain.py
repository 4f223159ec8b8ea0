"""farpickle explain TARGET"""

import argparse
import atexit
import contextlib
import json
import os
import sys
import threading
from typing import TextIO

import farpickle
from farpickle._cli import WRONG_USE, UsageError, complain, targets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 0 if it can be sent, 1 if not, and 2 for wrong use."
    parser.add_argument("target", metavar="TARGET", help="file.py:expression or module:expression")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--try-load", action="store_true", help="also load it in a fresh interpreter")


def _take_stdout() -> TextIO:
    """Keeps standard output for the report. What the target prints, in any way, goes to standard error."""
    sys.stdout.flush()
    ours = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace")
    os.dup2(2, 1)
    return ours


def _leave_threads_behind(status: int) -> None:
    """Python would wait for the target's threads, which may never end."""
    if any(
        not thread.daemon and thread is not threading.current_thread() for thread in threading.enumerate()
    ):
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def run(arguments: argparse.Namespace) -> int:
    output = _take_stdout()
    try:
        report = farpickle.explain(*targets.resolve(arguments.target), try_load=arguments.try_load)
    except (UsageError, OSError) as error:
        complain("explain", error)
        status = WRONG_USE
    else:
        status = 0 if report.ok else 1
        with contextlib.suppress(BrokenPipeError), output:
            print(json.dumps(report.as_dict(), indent=2) if arguments.json else report, file=output)
    _leave_threads_behind(status)
    return status
