"""Declarative models that came by value. Streams name these functions, so they cannot change.

A registry arrives with all its models: first as empty classes, which methods and relationships can
refer to, then with their attributes, and last they are mapped onto their tables.
"""

import weakref
from pickle import UnpicklingError
from typing import Any

from farpickle import _core
from farpickle.restore._definitions.classes import create_class
from farpickle.restore.sqlalchemy_events import add_listeners

_empty: weakref.WeakSet[type] = weakref.WeakSet()
_KEPT = ("__module__", "__dict__", "__weakref__", "__orig_bases__", "__parameters__", "_abc_impl")


def _scripts_own(place: Any, name: str) -> Any:
    """`place` is as for restore.skeleton, or in the first release the script's file name."""
    found = place and _core.own_class((place, name) if isinstance(place, str) else place)
    return found if hasattr(found, "_sa_registry") else None


def registry(anchor: Any, outlines: list[tuple[Any, ...]]) -> Any:
    """`anchor` is an importable class of the same registry, if there is one."""
    from sqlalchemy import orm

    found = anchor._sa_registry if anchor else None
    alive = []
    for identity, place, metaclass, name, bases, seed in outlines:
        cls: Any = _scripts_own(place, name) or _core.class_with_id(identity)
        if cls is None:
            found = found or orm.registry()
            parents = tuple(model(None, base) if isinstance(base, str) else base for base in bases)
            body = {**seed, "__abstract__": True, "registry": found, "_sa_registry": found}
            cls = create_class(metaclass, name, parents, body)
            _empty.add(cls)
        found = found or cls._sa_registry
        _core.track_class(cls, identity)
        alive.append(cls)
    # A registry holds its models weakly, and here no module holds them.
    vars(found).setdefault("_farpickle_models", set()).update(alive)
    return found


def model(owner: object, identity: str) -> type:
    if (cls := _core.class_with_id(identity)) is None:
        raise UnpicklingError("the stream is damaged: it names a model that its registry does not have")
    return cls


def _moved(value: Any, metadata: Any) -> Any:
    """`value` in terms of the tables of `metadata`, for a registry that was here already."""
    from sqlalchemy import Column, Table
    from sqlalchemy.sql import ClauseElement
    from sqlalchemy.sql.visitors import replacement_traverse

    def replace(element: Any, **options: Any) -> Any:
        if isinstance(element, Table):
            known = metadata.tables.get(element.key)
            return element.to_metadata(metadata) if known is None else known
        if isinstance(element, Column) and isinstance(element.table, Table):
            column = replace(element.table).c[element.key]
            return column._annotate(element._annotations) if element._annotations else column
        return None

    if isinstance(value, ClauseElement):
        return replacement_traverse(value, {}, replace)
    if type(value) in (list, tuple):
        return type(value)(_moved(each, metadata) for each in value)
    if type(value) is dict:
        return {key: _moved(each, metadata) for key, each in value.items()}
    return value


def _set_attributes(cls: type, attributes: dict[str, Any]) -> None:
    for name in [name for name in vars(cls) if name not in (*_KEPT, "__doc__")]:
        type.__delattr__(cls, name)
    for name, value in attributes.items():
        type.__setattr__(cls, name, value)


def _property(kind: str, arguments: list[Any], options: dict[str, Any], private: dict[str, Any]) -> Any:
    from sqlalchemy import orm

    made = getattr(orm, kind)(*arguments, **options)
    for name, value in private.items():
        if hasattr(made, name):
            setattr(made, name, value)
    return made


def _map(owner: Any, cls: type, table: Any, options: dict[str, Any], properties: dict[str, Any]) -> None:
    made = {key: _property(*description) for key, description in properties.items()}
    mapper = owner.map_imperatively(cls, table, properties=made, **options)
    type.__setattr__(cls, "__mapper__", mapper)
    if table is not None:
        type.__setattr__(cls, "__table__", table)


def fill_registry(owner: Any, state: dict[str, Any]) -> None:
    arriving = [entry for entry in state["models"] if entry[0] in _empty]
    if not arriving:
        return
    is_new = len(arriving) == len(state["models"]) and not state["is_anchored"]
    if is_new:
        owner.metadata = state["metadata"]
        if state["type_annotation_map"]:
            owner.type_annotation_map.update(state["type_annotation_map"])
    for cls, attributes, _, _ in arriving:
        _empty.discard(cls)
        if attributes.get("metadata") is state["metadata"]:
            attributes["metadata"] = owner.metadata
        _set_attributes(cls, attributes)
    known = set() if is_new else set(owner.metadata.tables)
    for cls, _, mapping, _ in arriving:
        if mapping:
            _map(owner, cls, *(mapping if is_new else _moved(mapping, owner.metadata)))
    owner.configure(cascade=True)
    for item, listeners in state.get("schema listeners", ()):
        if is_new:
            add_listeners(item, listeners)
        elif item.key not in known:
            add_listeners(_moved(item, owner.metadata), listeners)
    for cls, _, _, events in arriving:
        if events:
            _listen(cls, events)


def _listen(cls: Any, events: dict[str, Any]) -> None:
    add_listeners(cls.__mapper__, events["mapper"], cls)
    add_listeners(cls._sa_class_manager, events["instances"], cls)
    for key, mutable in events["mutable"].items():
        mutable.associate_with_attribute(getattr(cls, key))
    for key, (listeners, needs_old_value) in events["attributes"].items():
        attribute = getattr(cls, key)
        add_listeners(attribute, listeners)
        if needs_old_value:
            attribute.dispatch._active_history = True
