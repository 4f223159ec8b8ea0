"""SQLAlchemy's sessions and their factories."""

import copyreg
from typing import Any

from farpickle._recipes.accounting import UNCOMMITTED, changes, unfaithful
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.parties import require_one_thread
from farpickle._recipes.sqlalchemy_drivers import may_have_written
from farpickle._recipes.sqlalchemy_engines import connection_state
from farpickle._recipes.sqlalchemy_events import listeners_of
from farpickle.restore import sqlalchemy_engines as restore

_new = vars(copyreg)["__newobj__"]
_ON_ITS_ENGINE = "(sqlalchemy.orm.Session, (obj.bind,))"
_SESSION_INTERNALS = frozenset(
    "identity_map _new _deleted _flushing _warn_on_events _transaction _nested_transaction hash_key "  # noqa: SIM905
    "dispatch _trans_context_manager".split()
)


def _was_begun_by_user(session: Any) -> bool:
    transaction = session.get_transaction()
    if hasattr(transaction, "origin"):
        return bool(transaction.origin.name != "AUTOBEGIN")
    # In 1.4 a bare begin() leaves the same state as a first query does.
    return session.autocommit or session._trans_context_manager is not None


def _has_work(session: Any) -> bool:
    if session.new or session.deleted or any(map(session.is_modified, session.dirty)):
        return True
    transaction = session.get_transaction()
    if transaction is None:
        return False
    if session.in_nested_transaction() or _was_begun_by_user(session) or not session.is_active:
        return True
    return any(map(may_have_written, {entry[0] for entry in transaction._connections.values()}))


def _is_made_by_factory(cls: Any) -> bool:
    return bool(cls.__module__.startswith("sqlalchemy.") and cls.__name__ == cls.__base__.__name__)


def _loaded_and_sent(session: Any, context: Context) -> list[Any]:
    """The objects that must stay attached, so that a commit writes their changes."""
    return [each for each in session.identity_map.values() if context.holds(each)]


def _own_listeners(session: Any) -> list[Any]:
    """Those of a factory's class travel with that class."""
    return [each for each in listeners_of(session) if not (each[4] and _is_made_by_factory(type(session)))]


def _prepared_connections(session: Any) -> list[tuple[Any, ...]]:
    """Those that it has taken from an engine and then changed."""
    transaction, found = session.get_transaction(), []
    for connection, _, _, is_its_own in {*transaction._connections.values()} if transaction else ():
        if is_its_own:
            try:
                state: dict[str, Any] = connection_state(connection) | {"info": {}}
            except Refusal as refusal:
                raise unfaithful(session, refusal.reason, "Send its engine.", _ON_ITS_ENGINE) from None
            options = changes(connection.get_execution_options(), connection.engine.get_execution_options())
            if options or any(state.values()):
                found.append((connection.engine, options, state))
    return found


@rebuilds
def session(obj: Any, context: Context) -> Any:
    if _has_work(obj):
        raise Refusal("A session with uncommitted work or an open transaction cannot move.", UNCOMMITTED[1])
    loaded = _loaded_and_sent(obj, context)
    if {id(each) for each in loaded} & {id(each) for each in context.ancestors()}:
        reason = "An object that it has loaded holds it, and the two cannot be made again in that order."
        raise unfaithful(obj, reason, "Send the session before that object.", _ON_ITS_ENGINE)
    attributes = {name: value for name, value in vars(obj).items() if name not in _SESSION_INTERNALS}
    cls = type(obj)
    call = (
        (restore.factory_session, (cls.__base__, listeners_of(cls)))
        if _is_made_by_factory(cls)
        else (restore.session, (cls,))
    )
    return (
        *call,
        (attributes, _own_listeners(obj), loaded, _prepared_connections(obj)),
        None,
        None,
        restore.fill_session,
    )


@rebuilds
def session_factory(obj: Any, context: Context) -> Any:
    attributes = {name: value for name, value in vars(obj).items() if name != "class_"}
    state = (attributes, listeners_of(obj.class_, obj))
    arguments = (type(obj), obj.class_.__base__)
    return restore.session_factory, arguments, state, None, None, restore.fill_session_factory


@rebuilds
def scoped_session(obj: Any, context: Context) -> Any:
    """Sessions belong to their threads. That of this one travels if a new one would differ."""
    attributes = {name: value for name, value in vars(obj).items() if name != "registry"}
    state: tuple[Any, ...] = (attributes, getattr(obj.registry, "scopefunc", None))
    if obj.registry.has():
        current = obj.registry()
        if _has_work(current):
            raise Refusal("Its current session has uncommitted work or an open transaction.", UNCOMMITTED[1])
        if loaded := _loaded_and_sent(current, context):
            require_one_thread(obj, context, "(sqlalchemy.orm.scoped_session, (obj.session_factory,))")
        if loaded or current.info or _prepared_connections(current):
            state += (current,)
    return _new, (type(obj),), state, None, None, restore.fill_scoped_session


@rebuilds
def async_session(obj: Any, context: Context) -> Any:
    return _new, (type(obj),), dict(vars(obj)), None, None, restore.fill_async_session
