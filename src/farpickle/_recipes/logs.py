"""The logging module."""

import logging
import os
import queue
import sys
from functools import partial
from types import FunctionType
from typing import Any

from farpickle._recipes.accounting import account_for, unfaithful
from farpickle._recipes.context import Context, rebuilds
from farpickle._recipes.parts import added_attributes, remade
from farpickle.restore import logs as restore

# A class of logging.handlers -> the attributes that it makes again when it needs them.
_MADE_AGAIN: dict[str, dict[str, Any]] = {
    "BufferingHandler": {"buffer": []},  # the sender still writes these records
    "SocketHandler": {"sock": None, "retryTime": None},
    "SysLogHandler": {"socket": None},
    "WatchedFileHandler": {"dev": -1, "ino": -1},
}
_PLAIN_FILE = "(logging.FileHandler, (obj.baseFilename,))"
_LOGINS = {"credentials", "password", "url"}  # the path of a webhook is its key


def logger(obj: logging.Logger, context: Context) -> Any:
    if logging.Logger.manager.loggerDict.get(obj.name) is obj:
        return logging.getLogger, (obj.name,)
    return _unlisted_logger(obj, context)


@rebuilds
def _unlisted_logger(obj: logging.Logger, context: Context) -> Any:
    attributes: dict[str, Any] = added_attributes(obj) | {"_cache": {}}
    if attributes.get("manager") is logging.Logger.manager:
        del attributes["manager"]
    return remade(obj, logging.Logger, (obj.name,), attributes)


def handler(obj: logging.Handler, context: Context) -> Any:
    if vars(obj).get("lock") is None and not isinstance(obj, logging.FileHandler):
        return NotImplemented  # like NullHandler, which pickle carries
    return _handler_from_settings(obj, context)


def _may_hold_a_login(obj: logging.Handler, attributes: dict[str, Any]) -> bool:
    """The standard handlers keep theirs in known places. Another class's text may be a key or a webhook."""
    standard = [base for base in type(obj).__mro__ if base.__module__ in ("logging", "logging.handlers")]
    methods = [value for base in standard for value in vars(base).values() if type(value) is FunctionType]
    harmless = {name for method in methods for name in method.__code__.co_names} - _LOGINS
    texts = (str, bytes, tuple, dict)
    return any(
        isinstance(value, texts) and value for name, value in attributes.items() if name not in harmless
    )


def _is_a(obj: object, name: str) -> bool:
    return isinstance(obj, getattr(sys.modules.get("logging.handlers"), name, ()))


def _rotates_by_size(obj: Any) -> bool:
    return _is_a(obj, "RotatingFileHandler") and obj.maxBytes > 0 and obj.backupCount > 0


def _refuse_what_would_lose_records(obj: Any, attributes: dict[str, Any]) -> None:
    # Windows cannot rename a file that the copy has open.
    if (
        _rotates_by_size(obj)
        if _is_a(obj, "RotatingFileHandler") and os.name == "nt"
        else (_is_a(obj, "BaseRotatingHandler") and not _is_a(obj, "RotatingFileHandler"))
    ):
        reason = "It and its copy would both rotate the file, and each would delete the other's records."
        raise unfaithful(obj, reason, "Give the worker a file of its own.", _PLAIN_FILE)
    if _is_a(obj, "QueueHandler") and isinstance(obj.queue, queue.Queue | queue.SimpleQueue):
        reason = "Its copy would put records on a copy of its queue, which nobody reads."
        raise unfaithful(
            obj, reason, "Give it a multiprocessing.Manager().Queue().", "(logging.NullHandler, ())"
        )
    if isinstance(obj, logging.FileHandler) and obj.stream is not None:
        name = getattr(obj.stream, "name", None)
        account_for(obj, {"stream": name}, {"stream": obj.baseFilename}, (), _PLAIN_FILE)


@rebuilds
def _handler_from_settings(obj: logging.Handler, context: Context) -> Any:
    attributes = added_attributes(obj, ("lock",))
    _refuse_what_would_lose_records(obj, attributes)
    if _rotates_by_size(obj):
        attributes.setdefault(
            "shouldRollover", partial(restore.should_roll_over, obj, restore.sender(), context.is_stored)
        )
    if not context.stores_secrets and _may_hold_a_login(obj, attributes):
        context.carries_secret("what may be the login of a log handler")
    for name, fresh in _MADE_AGAIN.items():
        if _is_a(obj, name):
            attributes |= {key: [] if value == [] else value for key, value in fresh.items()}
    if not isinstance(obj, logging.FileHandler):
        return remade(obj, logging.Handler, (), attributes)
    # It opens its file at the first record, and must not empty what the sender wrote.
    attributes |= {"stream": None, "mode": obj.mode.replace("w", "a").replace("x", "a")}
    value = remade(obj, logging.Handler, (), attributes)
    return context.reopens(f"the log file {obj.baseFilename}", value, os.path.dirname(obj.baseFilename))
