"""Functions as people write them. test_functions.py runs this as a script, and sends CHECKS."""
# fmt: off
# ruff: noqa

import asyncio
import functools
import math
import os.path as paths
import traceback
from typing import Optional

SECRET = "not-for-the-stream"  # nor-is-this-comment
SCALE = 3
double, negate, same = lambda x: 2 * x, lambda x: -x, lambda x: 2 * x; NEIGHBOUR = "nor-this-neighbour"
curried = lambda a: lambda b=(lambda: 5): lambda: a + b()
spread = (lambda x,
  y=SCALE: x +
            y)


def tagged(tag):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return len(tag), function(*args, **kwargs)
        return wrapper
    return decorate


@tagged("one")
@tagged(
    "three",
)
def decorated(a: int, /, b: Optional[str] = None, *, c: float = math.pi) -> "list[int]":
    """Has a docstring."""
    return a, b, math.floor(c), paths.basename("x/y")


def counter():
    count = 0
    def add(step=1):
        nonlocal count
        count += step
    return add, lambda: count


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


class Base:
    def greet(self):
        return "base"


class Child(Base):
    __hidden = 7

    def greet(self):
        return [f"{super(Child, self).greet()}!" for _ in "a"] + [super().greet(), self.__hidden, Child.__name__]

    def private(self, __argument=2):
        def nested():
            return self.__hidden * __argument
        return nested

    def text(self):
        return """first
  second
            third""", "é" "\N{SNOWMAN}"

    async def later(self):
        async def ticks():
            for i in range(3):
                await asyncio.sleep(0)
                yield i
        return [i async for i in ticks()]

    @property
    def squares(self):
        yield from (i * i for i in range(3))


def local_class():
    unused: int = 1
    class Local:
        def method(self) -> Optional[int]: return unused
    return Local


def annotated():
    kind = int
    def inner():
        value: kind = 1
        return value
    return inner


if True:
	def tabbed(x):
		match x:
			case [first, *_]: return first


def failing():
    value = 0
    return 1 / value


def last_frame():
    try:
        failing()
    except ZeroDivisionError as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return frame.lineno, frame.name, frame.line


add, read = counter()
bound, typed = Child().private(), annotated()
CHECKS = [
    lambda: (double(2), negate(2), same(3), curried(1)()(), spread(1), factorial(5), tabbed([4])),
    lambda: (decorated(1), decorated.__doc__, decorated.__name__, decorated.__annotations__["return"]),
    lambda: (lambda before: (add(2), read() - before))(read()),
    lambda: (Child().greet(), bound(), Child().text(), asyncio.run(Child().later()), list(Child().squares)),
    lambda: (local_class().__qualname__, local_class().method.__qualname__, local_class()().method()),
    lambda: (curried(1).__qualname__, counter()[0].__qualname__, typed(), last_frame()),
]
