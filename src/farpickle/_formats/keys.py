"""load(keys=...)."""

from collections.abc import Iterable, Mapping
from typing import Any

from farpickle import _core

_MOST_LISTED = 50


def _require(wanted: tuple[Any, ...], present: Any) -> None:
    if missing := [key for key in wanted if key not in present]:
        names = [repr(key) for key, _ in zip(present, range(_MOST_LISTED), strict=False)]
        more = f" and {len(present) - len(names):,} more" if len(present) > len(names) else ""
        has = f"It has {', '.join(names)}{more}" if names else "Its dict is empty"
        raise KeyError(f"the file has no key {', '.join(map(repr, missing))}. {has}.")


def cut(stream: bytes, opening: Any) -> tuple[bytes, list[bool]] | None:
    """As _core.cut_to_keys."""
    wanted = opening.keys
    listing = _core.cut_to_keys(stream, None)
    if listing is None or any(listing[1]):
        return None
    if opening.gate is not None and _core.names_in(listing[0]) != set():  # those are for the gate to judge
        return None
    stored: Iterable[Any] = _core.run(
        memoryview(listing[0]), opening.limit and opening.gate.for_a_dry_run(), None, None, None
    )
    positions = {key: position for position, key in enumerate(stored)}
    _require(wanted, positions)
    return _core.cut_to_keys(stream, tuple(sorted({positions[key] for key in wanted})))


def select(obj: Any, wanted: tuple[Any, ...]) -> dict[Any, Any]:
    if not isinstance(obj, Mapping):
        raise TypeError(f"keys= names keys of a dict, and the file holds a {type(obj).__qualname__}")
    _require(wanted, obj)
    return {key: obj[key] for key in wanted}
