"""Runs install() as the interpreter starts, and then steps aside. See children.py."""

import importlib.util
import json
import os
import sys


def _install() -> None:
    settings = json.loads(os.environ.pop("FARPICKLE_STARTUP"))
    if settings["path"] is None:
        os.environ.pop("PYTHONPATH", None)
    else:
        os.environ["PYTHONPATH"] = settings["path"]
    if importlib.util.find_spec("farpickle") is None:
        sys.path.append(settings["home"])
    import farpickle

    farpickle.install(*settings["engines"])
    if settings.get("progress"):
        importlib.import_module("farpickle._cli.progress").show_for_checkpoints()


def _run_the_sites_own() -> None:
    spec = importlib.util.find_spec(__name__) if sys.modules.pop(__name__, None) else None
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(name=__name__)  # which site.py takes for "there is none"
    sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
if "FARPICKLE_STARTUP" in os.environ:
    _install()
_run_the_sites_own()
