"""Generates importable classes that mix the pickling hooks, in all their spellings, over many bases."""

import ast
import collections
import datetime
import decimal
import functools
import pathlib
import types
import uuid

seen = []  # what the loading side's hooks were given
Pair = collections.namedtuple("Pair", "left right")

# A base for each of the writer's and the reader's fast paths, and the arguments that make an instance.
BASES = [
    *[(object, ())] * 4,
    (list, ([1, 2],)),
    (dict, ({"k": 1},)),
    (set, ({1},)),
    (frozenset, ({1},)),
    (tuple, ((1, 2),)),
    (Pair, (1, 2)),
    (int, (7,)),
    (float, (0.5,)),
    (str, ("text",)),
    (bytes, (b"raw",)),
    (bytearray, (b"raw",)),
    (Exception, ("what", 2)),
    (KeyError, ("key",)),
    (types.SimpleNamespace, ()),
    (ast.Pass, ()),
    (collections.OrderedDict, ({"k": 1},)),
    (collections.defaultdict, (int, {"k": 1})),
    (collections.deque, ([1], 3)),
    (datetime.date, (2020, 1, 2)),
    (datetime.datetime, (2020, 1, 2, 3)),
    (datetime.timedelta, (1, 2)),
    (decimal.Decimal, ("1.5",)),
    (pathlib.PurePosixPath, ("a/b",)),
    (uuid.UUID, ("0" * 31 + "1",)),
]


def rebuild(cls, hook):
    seen.append(("rebuild", hook))
    return cls.origin.__new__(cls, *cls.arguments)


def _writing_hooks(owner):
    """Each ignores its arguments, so that it works in any spelling."""
    return {
        "__reduce__": lambda *_: (rebuild, (owner(), "__reduce__"), {"size": 4}),
        "__reduce_ex__": lambda *_: (rebuild, (owner(), "__reduce_ex__")),
        "__getstate__": lambda *_: {"size": 5},
        "__getnewargs__": lambda *_: owner().arguments,
        "__getnewargs_ex__": lambda *_: (owner().arguments, {}),
    }


def _noting(name, base):
    def hook(self, *arguments):
        seen.append((name, repr(arguments)))
        return getattr(base, name)(self, *arguments)

    return hook


def _loading_hooks(base):
    def new(cls, *arguments):
        seen.append(("__new__", repr(arguments)))
        return base.__new__(cls, *arguments * (base.__new__ is not object.__new__))

    def missing(self, name):
        raise AttributeError(name)

    noted = [name for name in ("__setattr__", "__setitem__", "extend") if hasattr(base, name)]
    return {
        "__new__": new,
        "__getattr__": missing,
        "__setstate__": lambda *arguments: seen.append(("__setstate__", repr(arguments[-1]))),
        **{name: _noting(name, base) for name in noted},
    }


def _decorated(function):
    return functools.wraps(function)(lambda *arguments: function(*arguments))


class _Descriptor:
    def __init__(self, function):
        self.function = function

    def __get__(self, obj, cls=None):
        return functools.partial(self.function, obj)


SPELLINGS = {
    "method": lambda function: function,
    "classmethod": classmethod,
    "staticmethod": staticmethod,
    "decorated": _decorated,
    "descriptor": _Descriptor,
    "partialmethod": functools.partialmethod,
    "inherited": lambda function: function,
    "on the instance": lambda function: function,
}


def generate(random):
    """An instance of a new class, which takes the place of the last, and a description of it."""
    base, arguments = random.choice(BASES)
    hooks = _writing_hooks(lambda: cls) | _loading_hooks(base)
    places = {"inherited": {}, "on the instance": {}}
    own, chosen = {"__module__": __name__, "origin": base, "arguments": arguments}, {}
    for name in random.sample(sorted(hooks), random.randrange(4)):
        takes_anything = name.startswith(("__reduce", "__getstate", "__getnew", "__setstate"))
        chosen[name] = spelling = random.choice(
            list(SPELLINGS) if takes_anything else ["method", "inherited"]
        )
        places.get(spelling, own)[name] = SPELLINGS[spelling](hooks[name])
    layouts = [None, None, ("size",), ("size",) if base.__dictoffset__ else ("size", "__dict__")]
    takes_slots = not (base.__itemsize__ or issubclass(base, Exception))  # pickle loses an exception's
    if takes_slots and (slots := random.choice(layouts)):
        own["__slots__"] = chosen["__slots__"] = slots
    parent = type("Parent", (base,), {"__slots__": (), "__module__": __name__, **places["inherited"]})
    cls = globals()["Generated"] = type("Generated", (parent,), own)
    instance = cls(*arguments)
    setter = BaseException.__setattr__ if issubclass(base, BaseException) else object.__setattr__
    setter(instance, "size", 3)
    if hasattr(instance, "__dict__"):
        vars(instance).update(places["on the instance"])
    return instance, f"{base.__name__} with {chosen}"
