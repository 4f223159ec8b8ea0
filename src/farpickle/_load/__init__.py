"""The LoadPolicy: everything that the reader asks of Python. _contract.py says what each member means.

Most of its answers are seldom needed, so their files are imported on first use.
"""

from __future__ import annotations

from farpickle import _errors, restore
from farpickle._interruptions import is_interruption
from farpickle.restore._definitions import classes, programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FunctionType
    from typing import Any, NoReturn

    from farpickle._contract import Files, Namespace, Origin, Placer


class LoadPolicy:
    def __init__(self, files: Files) -> None:
        self.files = files

    meet = staticmethod(programs.meet)
    is_worker = staticmethod(programs.is_worker)
    runs_file = staticmethod(programs.runs_file)
    create_class = staticmethod(classes.create_class)
    class_extra = staticmethod(classes.class_extra)
    storage_over = staticmethod(restore.storage)
    malformed = staticmethod(_errors.malformed)
    explain_missing = staticmethod(_errors.explain_missing)
    is_interruption = staticmethod(is_interruption)

    def placer_for(self, map_location: object) -> Placer:
        from farpickle._load import placing

        return placing.placer_for(map_location)

    def gate_for(self, rename: object, placeholders: bool) -> Any:
        from farpickle._load import gates

        return gates.Gate(rename, placeholders)

    def moved(self, module: str, name: str) -> Any:
        from farpickle._load import moves

        return moves.moved(module, name)

    def mend_call(self, function: object, arguments: tuple[Any, ...]) -> Any:
        from farpickle._load import moves

        return moves.mend_call(function, arguments)

    def binds_all(self, reads: dict[str, Namespace]) -> bool:
        from farpickle._load import program_code

        return program_code.binds_all(reads)

    def assigns_any(self, namespace: Namespace, names: dict[str, object]) -> bool:
        from farpickle._load import program_code

        return program_code.assigns_any(namespace, names)

    def has_code_of(self, function: FunctionType) -> bool:
        from farpickle._load import program_code

        return program_code.has_code_of(function)

    def is_lost(self, namespace: Namespace, name: str) -> bool:
        from farpickle._load import program_code

        return program_code.is_lost(namespace, name)

    def make_overlay(self, live: Namespace) -> Namespace:
        from farpickle._load import loaded_globals

        return loaded_globals.Overlay(live)

    def keep_if_lost(self, overlay: Any, name: str, value: object) -> bool:
        return bool(overlay.keep_if_lost(name, value))

    def check_unmixed(self, stored: Namespace, consumed: dict[str, Namespace]) -> None:
        from farpickle._load import loaded_globals

        loaded_globals.check_unmixed(stored, consumed)

    def refuse_namesake(self, origin: Origin, name: str) -> NoReturn:
        from farpickle._load import loaded_globals

        loaded_globals.refuse_namesake(origin, name)

    def warn_of_loss(self, names: list[str]) -> None:
        from farpickle._load import loaded_globals

        loaded_globals.warn_of_loss(names)

    def own_global(self, stored: Namespace, name: str) -> Any:
        from farpickle._load import loaded_globals

        return loaded_globals.own_global(stored, name)

    def withheld_global(self, stored: Namespace, name: str) -> Any:
        from farpickle._load import loaded_globals

        return loaded_globals.withheld_global(stored, name)

    def keep_source(self, code: CodeType, source: bytes) -> None:
        from farpickle.restore._definitions import arrival

        arrival.keep_source(code, source)

    def compile_source(self, source: bytes, major: int, minor: int) -> CodeType:
        from farpickle.restore._definitions import arrival

        return arrival.compile_source(source, major, minor)
