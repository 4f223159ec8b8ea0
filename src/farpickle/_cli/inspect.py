"""farpickle inspect PATH"""

import argparse
import json
import os
import stat

from farpickle._checkpoint import reading
from farpickle._cli import UsageError, progress
from farpickle._inspect import inspect_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 0 if the file is whole, 1 if it is damaged, and 2 for wrong use."
    parser.add_argument("path", metavar="PATH", help="a checkpoint or any pickle, packed or not")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(arguments: argparse.Namespace) -> int:
    path = arguments.path
    try:
        facts = os.stat(path)
        if stat.S_ISDIR(facts.st_mode):
            raise UsageError(f"{path} is a folder. Name one file in it, or use `farpickle verify`")
        if not stat.S_ISREG(facts.st_mode):
            raise UsageError(f"{path} is not a regular file. Copy its contents to one first")
        with reading.opened(path) as file, progress.bar(facts.st_size) as bar:
            report = inspect_file(file, bar.reach)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    progress.say(json.dumps(report.as_dict(), indent=2) if arguments.json else str(report))
    return 0 if report.ok else 1
