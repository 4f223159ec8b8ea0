"""A name that a stream can mention is frozen, so each has a stored sample."""

import ast
import importlib
import io
import pkgutil
from pathlib import Path

import pytest

import farpickle.restore
from farpickle._inspect.report import Report
from tests.stored.sample_files import SAMPLES

PACKAGE = Path(farpickle.__file__).parent


def _modules():
    names = [found.name for found in pkgutil.iter_modules(farpickle.restore.__path__, "farpickle.restore.")]
    return [importlib.import_module(name) for name in names]


def _defined_names():
    return {
        f"{module.__name__}.{name}"
        for module in _modules()
        for name, value in vars(module).items()
        if callable(value) and getattr(value, "__module__", None) == module.__name__ and name[0] != "_"
    }


def _names_held_as_values():
    """What the package passes around, and does not only call. Only that can get into a stream."""
    held = set()
    for file in PACKAGE.rglob("*.py"):
        tree = ast.parse(file.read_text(encoding="utf-8"))
        nodes = list(ast.walk(tree))
        called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
        homes = {
            alias.asname or alias.name: f"{node.module}.{alias.name}"
            for node in nodes
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        own = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        homes |= {node.name: f"{own}.{node.name}" for node in tree.body if hasattr(node, "name")}
        for node in nodes:
            if id(node) not in called and isinstance(node, ast.Name) and node.id in homes:
                held.add(homes[node.id])
            if (
                id(node) not in called
                and isinstance(node, ast.Attribute)
                and isinstance(node.value, ast.Name)
            ):
                held.add(f"{homes.get(node.value.id)}.{node.attr}")
    return held


def _mentionable():
    of_the_extension = {f"farpickle.restore.{name}" for name in farpickle.restore.__all__}
    return of_the_extension | (_defined_names() & _names_held_as_values())


@pytest.fixture(scope="module")
def mentioned():
    reports = [Report(io.BytesIO(path.read_bytes())).as_dict() for path in SAMPLES.glob("*.pkl")]
    names = {f"{found['module']}.{found['name']}" for report in reports for found in report["imports"]}
    return {name for name in names if name.startswith("farpickle.")}


def test_every_name_that_a_stream_can_mention_has_a_sample(mentioned):
    assert len(_mentionable()) > 60
    assert sorted(_mentionable() - mentioned) == []


def test_every_name_in_a_sample_still_exists(mentioned):
    assert all(callable(pkgutil.resolve_name(name)) for name in mentioned)


# Stored code may call a public function. The first release named each by the file that it lay in.
FILES_OF_FIRST_RELEASE = {
    "_checkpoint.directories": "atomic_directory",
    "_checkpoint.loading": "load",
    "_checkpoint.saving": "save",
    "_core": "dump dumps loads",
    "_engines": "install uninstall",
    "_explain.survey": "explain",
    "_registry": "register unregister register_pickle_by_value unregister_pickle_by_value",
}


@pytest.mark.parametrize("loader", ["farpickle", "pickle"])
def test_public_functions_load_under_the_names_of_the_first_release(processes, loader):
    pairs = [(file, name) for file, names in FILES_OF_FIRST_RELEASE.items() for name in names.split()]
    stream = "(" + "".join(f"cfarpickle.{file}\n{name}\n" for file, name in pairs) + "l."
    check = f"import farpickle; assert obj == [getattr(farpickle, name) for _, name in {pairs}]"
    processes.load(stream.encode(), check, loader=loader)


def test_public_functions_are_named_by_the_package_alone():
    functions = [
        getattr(farpickle, name) for names in FILES_OF_FIRST_RELEASE.values() for name in names.split()
    ]
    imports = Report(io.BytesIO(farpickle.dumps(functions))).as_dict()["imports"]
    assert {found["module"] for found in imports if not found["computed"]} == {"farpickle"}
