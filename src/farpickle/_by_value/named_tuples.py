"""Named tuples for another Python, whose own collections module makes their methods."""

from typing import Any

from farpickle._by_value.annotations import annotations_of

_METHODS = ("__new__", "_make", "_replace", "__replace__", "__repr__", "_asdict", "__getnewargs__")


def _home_of(method: object) -> str:
    """The module whose code `method` is."""
    return str(getattr(getattr(method, "__func__", method), "__globals__", {}).get("__name__"))


def describe(cls: Any, attributes: dict[Any, Any], outline: dict[str, Any], details: dict[str, Any]) -> None:
    homes = {name: _home_of(attributes.get(name)) for name in _METHODS}
    methods = [
        name for name, home in homes.items() if home == "collections" or home.startswith("namedtuple_")
    ]
    if not methods:
        return
    for name in methods:
        del attributes[name]
    if is_generic := _home_of(attributes.get("__class_getitem__")) == "typing":
        del attributes["__class_getitem__"]
    outline["named_tuple"] = (cls._fields, methods, is_generic)
    if "__new__" in methods:
        details["named_tuple"] = (cls.__new__.__defaults__, annotations_of(cls.__new__))
