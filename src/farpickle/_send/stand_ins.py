"""pickle writes a script's class by name, whatever its code refers to. So a file does without those parts."""

from typing import Any, Protocol

from farpickle._by_value.modules import is_registered_by_value
from farpickle.restore._definitions import programs
from farpickle.restore.omitted import Withheld


class Findings(Protocol):
    cache: dict[Any, Any]

    def can_send_as_part(self, value: object) -> bool: ...

    def warn(self, text: str) -> None: ...


def is_named(module: str, qualname: str) -> bool:
    """Such a definition answers for its own parts when the real walk comes to it."""
    return module in programs.SCRIPT_NAMES or not is_registered_by_value(module)


def _or_stand_in(name: str, value: object, findings: Findings) -> object:
    answers: dict[int, tuple[object, object]] = findings.cache.setdefault(_or_stand_in, {})
    if id(value) not in answers:
        answer = value
        if not findings.can_send_as_part(value):
            findings.warn(
                f"Its code refers to {name} (of type {type(value).__qualname__}), which cannot be stored. "
                "A program that does not define this itself gets Omitted in its place."
            )
            answer = Withheld(name, "could not be stored")
        answers[id(value)] = value, answer
    return answers[id(value)][1]


def travelling(label: object, value: Any, findings: Findings) -> object:
    """`label` is the name of a global or an attribute, or one of the labels of fill_function."""
    if label == ".__defaults__":
        defaults = tuple(_or_stand_in("a default argument", each, findings) for each in value)
        return value if all(one is other for one, other in zip(value, defaults, strict=True)) else defaults
    if label in (".__kwdefaults__", ".__dict__"):
        entries = {name: _or_stand_in(str(name), each, findings) for name, each in value.items()}
        return value if all(entries[name] is value[name] for name in value) else entries
    if not isinstance(label, str) or label.startswith((".", "__")):
        return value
    return _or_stand_in("a captured value" if label == "cell_contents" else label, value, findings)
