#!/usr/bin/env python3
"""Run the acceptance corpus against a module that has dumps() and loads().

A case defines build(tmp) and either check(obj) or CULPRITS; NEEDS lists its imports.
The sender runs the case as __main__. The receiver is a fresh process with another hash
seed, and reads the case file only after loads() has returned. A case's top level runs
on both sides, so anything that changes process-wide state belongs in build().
"""

from __future__ import annotations

import argparse
import ast
import contextlib
import functools
import importlib
import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
import traceback
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve()
Outcome = tuple[str, str]  # status, detail


def new_module(name: str) -> dict[str, Any]:
    sys.modules[name] = types.ModuleType(name)
    return vars(sys.modules[name])


def execute(case: Path, names: dict[str, Any]) -> dict[str, Any]:
    names["__file__"] = str(case)
    code = compile(case.read_bytes(), str(case), "exec", dont_inherit=True)
    exec(code, names)
    return names


def child(role: str, module: str, case: Path, tmp: Path) -> Outcome:
    """One side of a case; role is send, receive or self."""
    sys.path[:] = [str(tmp), *(p for p in sys.path if p != str(HERE.parent))]
    sys.argv[:] = [str(case)]
    script, stream, status = new_module("__main__"), tmp.parent / "stream", "broken"
    try:
        if role == "receive":
            if os.environ.get("CORPUS_STANDALONE"):
                sys.modules[module], module = None, "pickle"  # type: ignore[assignment]
            loads = importlib.import_module(module).loads
            status = "error at loads"
            obj = loads(stream.read_bytes())
            status = "broken"
            script = execute(case, new_module("corpus_check"))
            if "CULPRITS" in script:
                return "wrong", "sent and loaded, but should have been refused"
        else:
            dumps = importlib.import_module(module).dumps if role == "send" else None
            if dumps and os.environ.get("CORPUS_PORTABLE"):
                dumps = functools.partial(dumps, portable=True)
            if dumps and os.environ.get("CORPUS_STANDALONE"):
                dumps = functools.partial(dumps, standalone=True)
            obj = execute(case, script)["build"](tmp)
            if bool(script.get("CULPRITS")) == ("check" in script):
                return "broken", "a case has either check or CULPRITS"
            if dumps:
                status = "error at dumps"
                stream.write_bytes(dumps(obj))
                return "sent", ""
        status = "wrong"
        if "check" in script:
            script["check"](obj)
    except Exception as exc:
        text = "".join(traceback.format_exception_only(exc)).strip()
        if status == "error at dumps" and "CULPRITS" in script:
            missing = [tail for tail in script["CULPRITS"] if tail not in text]
            return ("no path", f"missing {missing}: {text}") if missing else ("pass", "")
        frames = traceback.extract_tb(exc.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(case)]
        return status, f"line {lines[0]}: {text}" if lines else text
    return "pass", ""


def spawn(role: str, args: argparse.Namespace, case: Path, tmp: Path) -> Outcome:
    result, log = tmp.parent / f"{role}.json", tmp.parent / f"{role}.log"
    python = args.receiver if role == "receive" else args.sender
    command = [python, "-B", HERE, "--child", role, args.module, case, tmp]
    env = {**os.environ, "PYTHONHASHSEED": "2" if role == "receive" else "1", "PYTHONOPTIMIZE": ""}
    env["CORPUS_PORTABLE"] = "1" if args.sender != args.receiver else ""
    env["CORPUS_STANDALONE"] = "1" if args.standalone else ""
    with log.open("wb") as out:
        process = subprocess.Popen(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out,
            start_new_session=True,
        )
    try:
        code = process.wait(args.timeout)
    except subprocess.TimeoutExpired:
        return "timeout", f"{role}: still running after {args.timeout:g} s"
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # the child and whatever it started
        process.wait()
    if code < 0:
        return "crash", f"{role}: killed by signal {-code} ({signal.strsignal(-code)})"
    if code or not result.exists():
        return "crash", f"{role}: exit status {code}: {log.read_text(errors='replace')[-200:]}"
    status, detail = json.loads(result.read_text())
    return status, detail


def needs(case: Path) -> list[str]:
    for node in ast.parse(case.read_bytes()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "NEEDS":
            return list(ast.literal_eval(node.value))
    return []


def run_case(args: argparse.Namespace, case: Path) -> Outcome:
    if missing := [name for name in needs(case) if not importlib.util.find_spec(name)]:
        return "skipped", "needs " + ", ".join(missing)
    with tempfile.TemporaryDirectory(prefix="corpus-") as root:
        tmp = Path(root, "tmp").resolve()
        tmp.mkdir()
        outcome = spawn("self" if args.self_check else "send", args, case, tmp)
        return spawn("receive", args, case, tmp) if outcome[0] == "sent" else outcome


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", metavar="MODULE", help="for example pickle or farpickle")
    parser.add_argument("--cases", type=Path, default=HERE.parent / "cases", metavar="DIR")
    parser.add_argument("--only", default="", metavar="SUBSTRING")
    parser.add_argument("-j", type=int, default=1, metavar="N", help="cases to run at once")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each side of a case")
    parser.add_argument("--self-check", action="store_true", help="build and check, no serializer")
    parser.add_argument("--standalone", action="store_true", help="load with pickle, and MODULE hidden")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every outcome here")
    for side in ("--sender", "--receiver"):
        parser.add_argument(side, default=sys.executable, metavar="PYTHON", help="two imply portable=True")
    return parser


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    cases = sorted(p for p in args.cases.resolve().glob("*.py") if args.only in p.stem)
    if not cases:
        parser.error("no case matches")
    results = {}
    with ThreadPoolExecutor(args.j) as pool:
        for case, (status, detail) in zip(cases, pool.map(lambda c: run_case(args, c), cases), strict=True):
            results[case.stem] = {"status": status, "detail": detail}
            if status != "pass":
                print(f"{case.stem}: {status}: {' '.join(detail.split())[:240]}", flush=True)
    if args.json:
        args.json.write_text(json.dumps(results, indent=1) + "\n")
    statuses = [result["status"] for result in results.values()]
    passed, skipped = statuses.count("pass"), statuses.count("skipped")
    failed = len(statuses) - passed - skipped
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed else 0


def child_main(role: str, module: str, case: str, tmp: str) -> None:
    outcome = child(role, module, Path(case), Path(tmp))
    Path(tmp).with_name(f"{role}.json").write_text(json.dumps(outcome))


if __name__ == "__main__":
    RUNNER = sys.modules[__name__]  # stays alive once a child has replaced __main__
    sys.exit(child_main(*sys.argv[2:]) if sys.argv[1:2] == ["--child"] else main())
