"""A safe load's check of the whole stream, before the first call."""

import _compat_pickle
import dataclasses
import io
from collections.abc import Iterable
from typing import Any

from farpickle import _core, _trust
from farpickle._errors import CorruptError
from farpickle._formats.sources import Copying, Source
from farpickle._trust.gates import SafeGate, refusal


def is_plainly_admitted(names: Iterable[tuple[str, str, bool]]) -> bool:
    """Whether all are on the list, and none is a callable that could do anything."""
    for module, name, is_old in names:
        key = module, name
        if is_old:
            key = _compat_pickle.NAME_MAPPING.get(
                key, (_compat_pickle.IMPORT_MAPPING.get(module, module), name)
            )
        found = _trust.entry_for(*key)
        if found is None or found[1].is_general:
            return False
    return True


def _dry_run(stream: Any, source: Source, gate: SafeGate) -> dict[str, str]:
    try:
        root = _core.run(stream, gate, source.persistent, "latin1", None)
        gate.settle()
        del root  # until here, what it holds counts as held
        return gate.reasons
    except CorruptError as error:  # its text names "the data"
        raise type(error)(str(error).partition(": ")[2].rstrip(".") or str(error)) from None
    finally:
        gate.close()


def checked(source: Source, gate: SafeGate, spool: Any) -> Source:
    """The same bytes again. Raises for every name that is not admitted, unless it is to be a placeholder."""
    memory = source.stream if isinstance(source.stream, memoryview) else source.memory
    dry = gate.for_a_dry_run()
    if memory is not None:
        stream = memory if memory is source.stream else memoryview(memory).toreadonly()
        names = None if gate.trusted or gate.rename or gate.checks_only else _core.names_in(stream)
        is_plain = names is not None and not gate.makes_placeholders and is_plainly_admitted(names)
        reasons = {} if is_plain else _dry_run(stream, source, dry)
    elif source.restart is not None:
        reasons, stream = _dry_run(source.restart(), source, dry), source.restart()
    else:
        stream = spool()

        def take(data: bytes) -> None:
            stream.write(data)
            gate.limit.allow(stream.tell())
            dry.left += 8 * len(data)

        reasons = _dry_run(Copying(source.stream, take), source, dry)
        stream.seek(io.SEEK_SET)
    if reasons and not gate.makes_placeholders:
        raise refusal(reasons)
    if gate.checks_only:
        return Source(memoryview(b"N."), b"")
    gate.withheld = {name for name, why in reasons.items() if why.startswith("is held")}
    gate.left = gate.limit.for_constructors()
    return dataclasses.replace(source, stream=stream)
