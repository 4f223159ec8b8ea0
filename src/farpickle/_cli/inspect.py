"""farpickle inspect PATH"""

import argparse
import json
import os
import stat

from farpickle._cli import UsageError, files, progress
from farpickle._inspect.report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The exit status is 0 if the file is whole, 1 if it is damaged or no pickle, and 2 for wrong use."
    )
    parser.add_argument(
        "path", metavar="PATH", help="a checkpoint or any pickle, packed or not; - for standard input"
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(arguments: argparse.Namespace) -> int:
    path = arguments.path
    try:
        status = files.status_of(path)
        if stat.S_ISDIR(status.st_mode):
            raise UsageError(f"{path} is a folder. Name one file in it, or use `farpickle verify`")
        if not (stat.S_ISREG(status.st_mode) or files.is_stream(status)):
            raise UsageError(f"{path} is neither a regular file nor a pipe")
        with files.opened(path) as file, progress.bar(file.seek(0, os.SEEK_END)) as bar:
            report = Report(file, bar.reach)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    progress.say(json.dumps(report.as_dict(), indent=2) if arguments.json else str(report))
    return 0 if report.ok else 1
