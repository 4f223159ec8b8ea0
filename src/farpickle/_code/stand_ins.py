"""pickle writes a script's class by name, whatever its code refers to. So a file does without those parts."""

from typing import Any

from farpickle._code import programs
from farpickle._code.contents import Probe, walks
from farpickle._explain.findings import Findings
from farpickle._explain.paths import Node
from farpickle._explain.rehearsal import Nowhere
from farpickle._registry import is_registered_by_value
from farpickle.restore.omitted import Omitted, Withheld


class _WithOmissions(Probe):
    def substitute(self, node: Node, is_argument: bool) -> Omitted:
        return Omitted("")


def _is_named(module: str, qualname: str) -> bool:
    """Such a definition answers for its own parts when the real walk comes to it."""
    return module in programs.SCRIPT_NAMES or not is_registered_by_value(module)


def _can_travel(value: object, findings: Findings) -> bool:
    def make_probe(*arguments: Any) -> Probe:
        probe = _WithOmissions(*arguments).within(findings)
        for name in ("omitted_ids", "omitted_types"):
            setattr(probe, name, getattr(findings, name, None))
        return probe

    def prepare(pickler: Any) -> None:
        pickler._make_findings, pickler._receiver_has = make_probe, _is_named
        vars(pickler).update({name: hook for name, hook in findings.users_hooks.items() if hook is not None})

    return walks(value, Nowhere(), prepare, protocol=findings.protocol, rebuild=findings.rebuild)


def _or_stand_in(name: str, value: object, findings: Findings) -> object:
    answers: dict[int, tuple[object, object]] = findings.cache.setdefault(_or_stand_in, {})
    if id(value) not in answers:
        answer = value
        if not _can_travel(value, findings):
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
