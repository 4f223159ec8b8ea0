"""The wrappers of functools."""

import urllib.parse

from tests.support import round_trip


def test_importable_cache_goes_by_name():
    assert round_trip(urllib.parse.urlsplit) is urllib.parse.urlsplit


def test_cached_and_generic_methods_of_a_script_work(processes):
    processes.send(
        """
        import functools, warnings
        warnings.simplefilter("error")
        class Shape:
            @functools.lru_cache(maxsize=3)
            def scaled(self, factor: int) -> int:
                return factor and 2 + self.scaled(factor - 1)
            @functools.cached_property
            def area(self):
                return 6
            @functools.singledispatchmethod
            def show(self, value):
                return "other"
            @show.register
            def _(self, value: int):
                return "int"
        class Unsent:
            pass
        Shape().show(Unsent())
        obj = Shape()
        """,
        """
        assert (obj.scaled(3), obj.area, obj.show(True), obj.show("")) == (6, 6, "int", "other")
        assert obj.scaled.cache_info().maxsize == 3 and obj.scaled.__name__ == "scaled"
        """,
    )
