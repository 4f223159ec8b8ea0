"""Stand-ins for the general callables that ordinary files use. None of those is ever admitted as it is."""

import enum
import functools
import sys
import types
from typing import Any

from farpickle import _core, _trust
from farpickle._load import gates
from farpickle._trust.entries import AS_USUAL, Misuse, State, is_unknown, require


def _is_member_of_enum(gate: Any, module: str, name: str, attribute: str) -> bool:
    owner = gate.trusted.get(f"{module}.{name}") or getattr(sys.modules.get(module), "__dict__", {}).get(name)
    return isinstance(owner, enum.EnumMeta) and attribute in owner.__members__


def get_attribute(gate: Any, owner: Any, attribute: Any) -> Any:
    """getattr(Class, "method") is how a dotted name is written before protocol 4."""
    gated = gate.name_of(owner)
    keys = [key for key, value in gate.known.items() if gated is not None and gate.name_of(value) is gated]
    require(keys and type(attribute) is str and type(keys[0][1]) is str, "reads an attribute of an object")
    module, name = keys[0]
    if _is_member_of_enum(gate, module, name, attribute):
        return AS_USUAL
    dotted = f"{name}.{attribute}"
    is_known = _trust.entry_for(module, dotted) or f"{module}.{dotted}" in gate.trusted
    require(is_known or not _trust.entry_for(module, name), f"reads {module}.{dotted}")
    require(is_known or "builtins.getattr" not in gate.trusted, "")
    return gate.admit(module, dotted)


def new_object(gate: Any, cls: Any, *arguments: Any) -> Any:
    return gate.apply(gates.NEW, cls, arguments)


def reconstruct(gate: Any, cls: Any, base: Any, state: Any) -> Any:
    """copyreg._reconstructor"""
    kind = gate.spelling(base)
    if gate.is_trusted(cls) and not gate.is_dry and type(base) is not _core.Name:
        is_value = type(state) is base and kind.startswith("builtins.")
        require(state is None or is_value or gate.is_trusted(base), "gives an object a state of another type")
        return AS_USUAL
    made = gate.apply(gates.NEW, cls, ())
    if kind == "builtins.dict" and type(state) is dict and isinstance(made, dict):
        gate.check_attributes(made, state if hasattr(type(made), "__getattr__") else {}, False)
        gate.count_nesting(made, state.values())
        dict.update(made, state)
    else:
        is_sound = (kind == "builtins.object" and state is None) or is_unknown(made)
        require(is_sound, "makes an object of another base class")
    return made


def encode(gate: Any, text: Any, codec: Any) -> bytes:
    """Bytes before protocol 3. Any other codec would import a module."""
    require(type(text) is str and type(codec) is str and codec in ("latin1", "latin-1"), "uses another codec")
    return bytes(text, "latin1")


def type_of(gate: Any, value: Any) -> Any:
    require(
        value is None or value is ... or value is NotImplemented or gate.is_dry, "gives an object's class"
    )
    return AS_USUAL


# ---- What farpickle writes in place of BUILD ----


def _require_plain(gate: Any, obj: Any, attributes: dict[str, Any]) -> None:
    state = None if isinstance(obj, type) or gate.is_foreign(obj) else gate.builder_for(type(obj))
    require(state is not None and not (state[0] and hasattr(obj, "__setstate__")), "changes an object")
    if state and state[0]:
        require(state[0](gate, obj, attributes) is AS_USUAL, "changes an object")
        gate.seal(obj)


def set_attribute(gate: Any, obj: Any, name: Any, value: Any) -> Any:
    require(gate.name_of(obj) is None and type(name) is str, "changes a class or a function")
    if is_unknown(obj) or gate.is_dry:
        gate.made.append(value)
        return None
    of_the_class = next((vars(base)[name] for base in type(obj).__mro__ if name in vars(base)), None)
    is_slot = type(of_the_class) is types.MemberDescriptorType
    require(is_slot or not hasattr(type(of_the_class), "__get__"), f"sets {name!r:.100}, which its class has")
    if not isinstance(obj, getattr(sys.modules.get("torch"), "Tensor", ())):  # no tensor is a library's own
        _require_plain(gate, obj, {name: value})
    gate.check_attributes(obj, {name: value}, True)
    return object.__setattr__(obj, name, value)


def attributes_of(gate: Any, obj: Any) -> Any:
    """vars(obj), which only `ior` may take."""
    require(gate.name_of(obj) is None, "opens a class or a function")

    def update(gate: Any, attributes: Any) -> None:
        require(type(attributes) is dict, "gets no dict")
        if is_unknown(obj):
            _core.build(obj, attributes)
        elif not gate.is_dry:
            gate.check_attributes(obj, attributes, True)
            _require_plain(gate, obj, attributes)
            vars(obj).update(attributes)

    return _core.Name("builtins.vars", None, gates.CALL | gates.REVIEWS, b"", update)


def update_attributes(gate: Any, attributes: Any, more: Any) -> Any:
    require(type(attributes) is _core.Name and attributes.spelling == "builtins.vars", "changes an object")
    return gate.apply(gates.CALL, attributes, (more,))


# ---- functools.partial, which is how a stream passes keywords ----

_KEPT = "sklearn.utils.validation.check_array"  # a boosted model with categories holds it with keywords


class Partial:
    """One that still waits for its state."""

    def __init__(self, function: str) -> None:
        self.function = function


def partial(gate: Any, function: Any, *arguments: Any) -> Partial:
    from farpickle._trust.of_torch import WITH_KEYWORDS

    require(gate.spelling(function) in (*WITH_KEYWORDS, _KEPT), "holds a function with arguments")
    return Partial(gate.spelling(function))


def _fill_partial(gate: Any, made: Partial, state: Any) -> Any:
    from farpickle._trust.of_torch import WITH_KEYWORDS

    match state:
        case (function, (), dict(keywords), None) if gate.spelling(function) == made.function == _KEPT:
            return (
                _core.Placeholder(_KEPT, (keywords,))
                if gate.is_dry
                else functools.partial(function, **keywords)
            )
        case (function, tuple(given), dict(keywords), None) if (
            gate.spelling(function) == made.function != _KEPT
        ):
            stand_in = WITH_KEYWORDS[made.function]
        case _:
            raise Misuse("has another state than usual")

    def call(gate: Any, *arguments: Any) -> Any:
        return (
            _core.Placeholder(made.function)
            if gate.is_dry
            else stand_in(gate, *given, *arguments, **keywords)
        )

    return gate.callable_once_made("functools.partial", call)


PARTIAL = State(_fill_partial, is_alone=True)
