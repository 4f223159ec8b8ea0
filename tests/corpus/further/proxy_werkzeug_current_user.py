"""A job that holds a context-local proxy for the current user, bound when the job was made.

Reported in https://github.com/maxcountryman/flask-login/issues/9
"""

import contextvars
import types

from werkzeug.local import LocalProxy

NEEDS = ["werkzeug"]


def build(tmp):
    slot = contextvars.ContextVar("user")
    slot.set(types.SimpleNamespace(name="ines", roles=["analyst"]))
    return {"report": "weekly", "owner": LocalProxy(slot)}


def check(obj):
    assert (obj["owner"].name, obj["owner"].roles) == ("ines", ["analyst"])
