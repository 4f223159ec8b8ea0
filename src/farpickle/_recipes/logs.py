"""The logging module."""

import logging
import os
import sys
from types import FunctionType
from typing import Any

from farpickle._recipes.context import Context, rebuilds
from farpickle._recipes.parts import added_attributes, remade

# A class of logging.handlers -> the attributes that it makes again when it needs them.
_MADE_AGAIN: dict[str, dict[str, Any]] = {
    "MemoryHandler": {"buffer": []},  # the sender still writes these records
    "SocketHandler": {"sock": None, "retryTime": None},
    "SysLogHandler": {"socket": None},
    "WatchedFileHandler": {"dev": -1, "ino": -1},
}
_LOGINS = {"credentials", "password", "url"}  # the path of a webhook is its key


def logger(obj: logging.Logger, context: Context) -> Any:
    if logging.Logger.manager.loggerDict.get(obj.name) is obj:
        return logging.getLogger, (obj.name,)
    return _unlisted_logger(obj, context)


@rebuilds
def _unlisted_logger(obj: logging.Logger, context: Context) -> Any:
    context.warn(
        "It was not made by logging.getLogger. It arrives as the receiver's logger of that name, "
        "without its level and handlers."
    )
    return logging.getLogger, (obj.name,)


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


@rebuilds
def _handler_from_settings(obj: logging.Handler, context: Context) -> Any:
    attributes = added_attributes(obj, ("lock",))
    if not context.stores_secrets and _may_hold_a_login(obj, attributes):
        context.carries_secret("what may be the login of a log handler")
    for name, fresh in _MADE_AGAIN.items():
        if isinstance(obj, getattr(sys.modules.get("logging.handlers"), name, ())):
            attributes |= {key: [] if value == [] else value for key, value in fresh.items()}
    if not isinstance(obj, logging.FileHandler):
        return remade(obj, logging.Handler, (), attributes)
    # It opens its file at the first record, and must not empty what the sender wrote.
    attributes |= {"stream": None, "mode": obj.mode.replace("w", "a").replace("x", "a")}
    value = remade(obj, logging.Handler, (), attributes)
    return context.reopens(f"the log file {obj.baseFilename}", value, os.path.dirname(obj.baseFilename))
