"""SQLAlchemy's sessions and their factories."""

import copyreg
from typing import Any

from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.sqlalchemy_engines import UNCOMMITTED, may_have_written
from farpickle._recipes.sqlalchemy_events import listeners_of
from farpickle.restore import sqlalchemy_engines as restore

_new = vars(copyreg)["__newobj__"]
_SESSION_INTERNALS = frozenset(
    "identity_map _new _deleted _flushing _warn_on_events _transaction _nested_transaction hash_key "  # noqa: SIM905
    "dispatch _trans_context_manager".split()
)


def _has_work(session: Any) -> bool:
    if session.new or session.deleted or any(map(session.is_modified, session.dirty)):
        return True
    transaction = session.get_transaction()
    if transaction is None:
        return False
    if session.in_nested_transaction() or transaction.origin.name != "AUTOBEGIN" or not session.is_active:
        return True
    return any(map(may_have_written, {entry[0] for entry in transaction._connections.values()}))


def _is_made_by_factory(cls: Any) -> bool:
    return bool(cls.__module__.startswith("sqlalchemy.") and cls.__name__ == cls.__base__.__name__)


@rebuilds
def session(obj: Any, context: Context) -> Any:
    if _has_work(obj):
        raise Refusal("A session with uncommitted work or an open transaction cannot move.", UNCOMMITTED[1])
    if len(obj.identity_map):
        context.warn("It arrives empty: objects that it has loaded arrive detached, until add() or merge().")
    attributes = {name: value for name, value in vars(obj).items() if name not in _SESSION_INTERNALS}
    cls = type(obj)
    call = (
        (restore.factory_session, (cls.__base__, listeners_of(cls)))
        if _is_made_by_factory(cls)
        else (restore.session, (cls,))
    )
    return *call, (attributes, listeners_of(obj)), None, None, restore.fill_session


@rebuilds
def session_factory(obj: Any, context: Context) -> Any:
    attributes = {name: value for name, value in vars(obj).items() if name != "class_"}
    state = (attributes, listeners_of(obj.class_))
    arguments = (type(obj), obj.class_.__base__)
    return restore.session_factory, arguments, state, None, None, restore.fill_session_factory


@rebuilds
def scoped_session(obj: Any, context: Context) -> Any:
    """Sessions belong to their threads. That of this one is only checked for work that would be lost."""
    if obj.registry.has() and _has_work(obj.registry()):
        raise Refusal("Its current session has uncommitted work or an open transaction.", UNCOMMITTED[1])
    attributes = {name: value for name, value in vars(obj).items() if name != "registry"}
    state = (attributes, getattr(obj.registry, "scopefunc", None))
    return _new, (type(obj),), state, None, None, restore.fill_scoped_session


@rebuilds
def async_session(obj: Any, context: Context) -> Any:
    return _new, (type(obj),), dict(vars(obj)), None, None, restore.fill_async_session
