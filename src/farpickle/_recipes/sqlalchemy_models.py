"""Declarative models that the receiver cannot import, described by their tables and mappers."""

import copyreg
import inspect
import sys
import types
from collections.abc import Iterable
from typing import Any

from sqlalchemy import exc, orm
from sqlalchemy.ext.associationproxy import AssociationProxyInstance
from sqlalchemy.sql import ClauseElement, annotation, visitors

from farpickle import _core
from farpickle._by_value.calls import Call
from farpickle._by_value.classes import adjust_class
from farpickle._recipes.accounting import changes
from farpickle._recipes.context import Context, Refusal, sends_code
from farpickle._recipes.parts import once_per_walk
from farpickle._recipes.sqlalchemy_events import captured, is_sqlalchemys, listeners_of
from farpickle.restore import sqlalchemy_models as restore

_USE_A_MODULE = "Define the models in a module that the receiver can import."
# Wherever a name may be missing in this file, SQLAlchemy 2 added it.
_DECLARATIVE = getattr(orm.decl_api, "DeclarativeAttributeIntercept", orm.DeclarativeMeta)
_MADE_BY_MAPPING = frozenset(
    "__module__ __orig_bases__ __slotnames__ __classdictcell__ __mapper__ __table__ __mapper_args__ "  # noqa: SIM905
    "_sa_class_manager".split()
)
_MAPPER_OPTIONS = (
    *("polymorphic_identity", "polymorphic_abstract", "polymorphic_load", "concrete", "batch"),
    *("eager_defaults", "always_refresh", "passive_updates", "passive_deletes", "confirm_deleted_rows"),
    "legacy_is_orphan",
)
_RELATIONSHIP_OPTIONS = (
    *("uselist", "collection_class", "back_populates", "post_update", "viewonly", "lazy", "join_depth"),
    *("passive_deletes", "passive_updates", "active_history", "enable_typechecks", "single_parent"),
    *("innerjoin", "distinct_target_key", "load_on_pending", "query_class", "sync_backref", "doc", "info"),
)
# Arguments that have done their work: the result is in the columns, joins and properties that are carried.
_SPENT = frozenset(
    "argument backref foreign_keys remote_side omit_join attribute_options comparator_factory descriptor "  # noqa: SIM905
    "local_table properties primary_key inherits inherit_condition version_id_col version_id_generator "
    "polymorphic_on _polymorphic_map column_prefix include_properties exclude_properties map_column "
    "_compiled_cache_size bake_queries _legacy_inactive_history_style _local_remote_pairs".split()
)
_NEW_IN_2 = ("polymorphic_abstract", "_attribute_options")
_COLUMN_OPTIONS = ("deferred", "group", "raiseload", "active_history", "expire_on_flush", "doc", "info")


def _plain(value: Any) -> Any:
    """An SQL expression without its references to mappers, which do not exist yet when it loads."""
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(each) for each in value]
    if not isinstance(value, ClauseElement):
        return value
    notes = {note for element in visitors.iterate(value) for note in element._annotations}
    is_marked = not notes.isdisjoint(("foreign", "remote"))
    copy = annotation._deep_deannotate(value, list(notes - {"foreign", "remote"}) if is_marked else None)
    for element in visitors.iterate(copy):
        vars(element).pop("_propagate_attrs", None)
    return copy


def _read(source: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names if name not in _NEW_IN_2 or hasattr(source, name)}


def _account_for_options(source: Any, accounted: Iterable[str]) -> None:
    """Each argument of its constructor is carried, or has no effect any more, or is at its default."""
    parameters = inspect.signature(type(source).__init__).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    found = {name: getattr(source, name, default) for name, default in defaults.items()}
    if lost := sorted(
        name for name in changes(found, defaults, {*accounted, *_SPENT}) if found[name] or defaults[name]
    ):
        raise Refusal(f"A copy of {source} would lack its {', '.join(lost)}.", _USE_A_MODULE)


def _relationship(prop: Any) -> tuple[str, list[Any], dict[str, Any]]:
    if prop.entity.is_aliased_class:
        raise Refusal(f"The relationship {prop} leads to an aliased class.", _USE_A_MODULE)
    options = _read(prop, _RELATIONSHIP_OPTIONS)
    for name in ("secondary", "primaryjoin", "secondaryjoin", "order_by"):
        options[name] = _plain(getattr(prop, name))
    options["cascade"] = ", ".join(sorted(prop.cascade)) or "none"
    options["overlaps"] = ",".join(sorted(prop._overlaps))
    if prop.backref and _core.is_importable(prop.mapper.class_):
        options.update(backref=prop.backref, back_populates=None)  # the receiver's class lacks that side
    return "relationship", [prop.mapper.class_], options


def _property(prop: Any) -> tuple[str, list[Any], dict[str, Any], dict[str, Any]]:
    private = _read(prop, ("_attribute_options",))
    if hasattr(prop, "_default_scalar_value"):
        private["_default_scalar_value"] = prop._default_scalar_value
    if isinstance(prop, orm.RelationshipProperty):
        kind, arguments, options = _relationship(prop)
    elif isinstance(prop, orm.ColumnProperty) and prop.strategy_key != (("query_expression", True),):
        kind, arguments, options = "column_property", _plain(prop.columns), _read(prop, _COLUMN_OPTIONS)
    elif isinstance(prop, orm.ColumnProperty):
        kind, arguments, options = "query_expression", _plain(prop.columns), {}
    elif isinstance(prop, orm.SynonymProperty):
        own = None if is_sqlalchemys(getattr(prop.descriptor, "fget", None)) else prop.descriptor
        kind, arguments, options = "synonym", [prop.name], {"descriptor": own, **_read(prop, ("doc", "info"))}
    elif isinstance(prop, orm.CompositeProperty):
        kind, arguments = "composite", [prop.composite_class, *prop._attribute_keys]
        options = _read(prop, ("deferred", "group", "active_history", "doc", "info"))
    else:
        raise Refusal(f"The property {prop} is of a kind that cannot be sent by value.", _USE_A_MODULE)
    comparator = getattr(prop, "comparator_factory", None)
    if isinstance(comparator, type) and not comparator.__module__.startswith("sqlalchemy."):
        options["comparator_factory"] = comparator
    _account_for_options(prop, _COLUMN_OPTIONS if kind == "query_expression" else options)
    return kind, arguments, options, private


def _mapping(mapper: Any) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    options, parent = _read(mapper, _MAPPER_OPTIONS), mapper.inherits
    if parent:
        options["inherits"] = parent.class_
    if parent and not (mapper.single or mapper.concrete):
        options["inherit_condition"] = _plain(mapper.inherit_condition)
    for name in ("polymorphic_on", "version_id_col"):
        if getattr(mapper, name) is not getattr(parent, name, None):
            options[name] = _plain(getattr(mapper, name))
    if "version_id_col" in options and not is_sqlalchemys(mapper.version_id_generator):
        options["version_id_generator"] = mapper.version_id_generator
    if mapper.with_polymorphic and mapper.with_polymorphic[0] == "*":
        options["with_polymorphic"] = ("*", mapper.with_polymorphic[1])
    is_implied = all(
        each.polymorphic_load == "inline" for each in mapper._with_polymorphic_mappers if each is not mapper
    )
    _account_for_options(mapper, {*options, *["with_polymorphic"] * is_implied})
    if mapper._primary_key_argument:
        options["primary_key"] = _plain(mapper.primary_key)
    columns = mapper.local_table.columns
    options["exclude_properties"] = [column for column in columns if column not in mapper._columntoproperty]
    properties = {
        key: _property(prop)
        for key, prop in mapper._props.items()
        if prop.parent is mapper and not key.startswith("_sa_")
    }
    return None if mapper.single else mapper.local_table, options, properties


def _events(mapper: Any) -> dict[str, Any]:
    attributes, mutable = {}, {}
    base = getattr(sys.modules.get("sqlalchemy.ext.mutable"), "Mutable", None)
    for key, attribute in mapper.class_manager.items():
        if not isinstance(attribute, orm.InstrumentedAttribute):
            continue
        if listeners := listeners_of(attribute):
            attributes[key] = (listeners, attribute.dispatch._active_history)
        for listener in attribute.dispatch.set if base and attribute.property.parent is mapper else ():
            tracker = captured(captured(listener).get("fn", listener)).get("cls")
            if isinstance(tracker, type) and base and issubclass(tracker, base):
                mutable[key] = tracker
    own = {
        "mapper": listeners_of(mapper, mapper.class_),
        "instances": listeners_of(mapper.class_manager, mapper.class_),
    }
    return {**own, "attributes": attributes, "mutable": mutable}


def _schema_listeners(metadata: Any, is_anchored: bool) -> list[tuple[Any, list[Any]]]:
    """Their own reducers drop them: a trigger's DDL, and what creates a column's enum type.

    A metadata that the receiver has already keeps its own, and makes those of the types again.
    """
    items = list(metadata.tables.values())
    if not is_anchored:
        items += [metadata, *(part for table in items for part in (*table.indexes, *table.constraints))]
    found = [(item, listeners_of(item, with_sqlalchemys=not is_anchored)) for item in items]
    return [entry for entry in found if entry[1]]


def _is_made_by_mapping(value: object) -> bool:
    slots = types.GetSetDescriptorType | types.MemberDescriptorType
    return issubclass(type(value), orm.QueryableAttribute | AssociationProxyInstance | slots)


def _attributes(cls: Any) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for name, value in vars(cls).items():
        if name not in _MADE_BY_MAPPING and not _is_made_by_mapping(value):
            found[name] = value
    if hasattr(found.get("__init__"), "_sa_original_init"):
        found["__init__"] = found["__init__"]._sa_original_init
    if hasattr(found.get("__init__"), "_sa_original_init"):  # that of a mapped base class
        del found["__init__"]
    adjust_class(cls, {}, found, portable=False)
    found.pop(None, None)
    return found


def _family(owner: Any) -> tuple[Any, list[Any]]:
    """An importable class of this registry or None, and the others with bases before subclasses."""
    known = [manager.class_ for manager in owner._managers]
    for root in (getattr(orm, "DeclarativeBase", object), object):  # the bases that have no models yet
        known += [cls for cls in root.__subclasses__() if isinstance(cls, _DECLARATIVE)]
    members: dict[Any, None] = {}
    while known:
        cls = known.pop()
        if (
            isinstance(cls, _DECLARATIVE)
            and cls not in members
            and getattr(cls, "_sa_registry", None) is owner
        ):
            members[cls] = None
            known += [*cls.__bases__, *type.__subclasses__(cls)]
    ordered = sorted(members, key=lambda cls: (len(cls.__mro__), cls.__module__, cls.__qualname__))
    local = [cls for cls in ordered if not _core.is_importable(cls)]
    return next((cls for cls in ordered if cls not in local), None), local


def _place(cls: type, context: Context) -> object:
    found = _core.place_of(cls, context.purpose)
    if found is None:
        return None
    purpose, origin, name, digests = found
    scope = once_per_walk(context, (_place, origin), lambda: Call(_core.scope, purpose, origin))
    return scope, name, 0, digests


def _outline(cls: Any, family: list[Any], context: Context) -> tuple[Any, ...]:
    if any(base.__module__.startswith("pydantic") for base in cls.__mro__):
        raise Refusal("A table that is also a pydantic model cannot be sent by value.", _USE_A_MODULE)
    bases = [_core.class_id(base) if base in family else base for base in cls.__bases__]
    seed = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    if any(base.__name__ == "Generic" for base in cls.__bases__):
        seed["__orig_bases__"] = cls.__orig_bases__
    return _core.class_id(cls), _place(cls, context), type(cls), cls.__name__, bases, seed


def _require_known_targets(owner: Any) -> None:
    """Configuring fails for good if a relationship names a class that the script has yet to define."""
    for mapper in owner.mappers:
        for prop in mapper._props.values():
            target = getattr(prop, "argument", None)
            if isinstance(target, str) and target.isidentifier() and target not in owner._class_registry:
                raise Refusal(
                    f"The relationship {prop} leads to {target!r}, which is not defined.", "Define it first."
                )


@sends_code
def registry(owner: Any, context: Context) -> Any:
    anchor, family = _family(owner)
    if not family:
        if anchor is None:
            raise Refusal("A registry without declarative classes cannot be sent.", _USE_A_MODULE)
        return getattr, (anchor, "_sa_registry")
    _require_known_targets(owner)
    try:
        owner.configure(cascade=True)
    except exc.SQLAlchemyError as error:
        raise Refusal(f"Its models cannot be configured: {error}", "Correct the models.") from None
    models = []
    for cls in family:
        mapper = vars(cls).get("__mapper__")
        models.append((cls, _attributes(cls), mapper and _mapping(mapper), mapper and _events(mapper)))
    state = {
        "metadata": owner.metadata,
        "type_annotation_map": getattr(owner, "type_annotation_map", {}),
        "is_anchored": anchor is not None,
        "models": models,
        "schema listeners": _schema_listeners(owner.metadata, anchor is not None),
    }
    arguments = (anchor, [_outline(cls, family, context) for cls in family])
    return restore.registry, arguments, state, None, None, restore.fill_registry


@sends_code
def model(cls: Any, context: Context) -> Any:
    if not hasattr(cls, "_sa_registry") or _core.is_importable(cls):
        return NotImplemented
    return restore.model, (cls._sa_registry, _core.class_id(cls))


def hybrid_property(obj: Any, context: Context) -> Any:
    """Leaves out what it has cached for the sender's mapper."""
    state = {name: value for name, value in vars(obj).items() if name != "_expr_comparator"}
    return vars(copyreg)["__newobj__"], (type(obj),), state


def instrumentation(obj: Any, context: Context) -> Any:
    raise Refusal(
        "A mapper cannot move. Statements hold one, and so do classes mapped without a declarative base.",
        "Build the statement on the worker, or define the class in a module that the receiver can import.",
    )
