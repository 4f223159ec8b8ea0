"""Depth is bounded by a count, not by the C stack. Each case runs in a child, where a crash is a failure."""

import sys

import pytest

from tests.support import HAS_PRIVATE_LAYOUTS

LINKS = {
    "list": ("[chain]", "chain[0]"),
    "tuple": ("(chain,)", "chain[0]"),
    "dict": ("{'next': chain}", "chain['next']"),
    "instance": ("Node(chain)", "chain.next"),
    "reducer": ("Reduced(chain)", "chain.next"),
}

ENDLESS = """
    import unittest
    import farpickle
    class Endless:
        def __reduce__(self): return list, (Endless(),)
    with unittest.TestCase().assertRaises(RecursionError) as caught:
        farpickle.dumps(Endless())
    """


@pytest.mark.parametrize("kind", LINKS)
def test_chain_of_a_million_makes_the_round_trip(processes, kind):
    wrap, unwrap = LINKS[kind]
    processes.run(f"""
        import farpickle
        class Node:
            def __init__(self, next): self.next = next
        class Reduced(Node):
            def __reduce__(self): return Reduced, (self.next,)
        chain = None
        for _ in range(1_000_000):
            chain = {wrap}
        kind = type(chain)
        chain, length = farpickle.loads(farpickle.dumps(chain)), 0
        while type(chain) is kind:
            chain, length = {unwrap}, length + 1
        assert (chain, length) == (None, 1_000_000)
        """)


def test_reducer_that_never_ends_is_stopped_and_named(processes):
    check = """
        assert "Endless" in str(caught.exception) and len(str(caught.exception)) < 2000
        assert farpickle.loads(farpickle.dumps([1])) == [1]
        """
    processes.run(ENDLESS, check)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_reducer_that_never_ends_takes_under_a_gigabyte(processes):
    status = processes.run(ENDLESS, "print(open('/proc/self/status').read())")
    peak_kib = int(status.partition("VmHWM:")[2].split()[0])
    assert peak_kib * 1024 < (1 if HAS_PRIVATE_LAYOUTS else 1.25) * 10**9  # the twin makes each __dict__


def test_reducer_that_calls_dumps_for_ever_is_stopped(processes):
    processes.run("""
        import unittest
        import farpickle
        class Reentrant:
            def __reduce__(self): return bytes, (farpickle.dumps(self),)
        unittest.TestCase().assertRaises(RecursionError, farpickle.dumps, Reentrant())
        """)
