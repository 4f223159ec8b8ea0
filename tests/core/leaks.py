"""Finds memory and references that a piece of work leaves behind. Meant for a process of its own."""

import gc
import sys

from farpickle import _core

ROUNDS = 25  # the table of sent classes drops its dead entries only now and then


def settle():
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    if sys.version_info < (3, 11):  # that has given every type a new version, and so a new plan
        _core.forget_plans()
    while gc.collect():
        pass


def growth(work, watched):
    """Blocks of memory, and references to `watched`, that `work` adds."""

    def measure():
        settle()
        return sys.getallocatedblocks(), sum(map(sys.getrefcount, watched))

    before = measure()
    work()
    after = measure()
    return after[0] - before[0], after[1] - before[1]


def assert_no_leak(work, label):
    """A leak shows in every round, while a cache fills only in some."""
    work()
    settle()
    gc.unfreeze()
    tracked = gc.get_objects()
    watched = list({id(obj): obj for obj in tracked + gc.get_referents(*tracked)}.values())
    watched = [obj for obj in watched if type(obj) is not int]  # measuring holds some of those
    gc.freeze()  # so that collections are quick
    growth(int, watched)
    idle = growth(int, watched)
    seen = []
    for _ in range(ROUNDS):
        blocks, references = growth(work, watched)
        seen.append((blocks - idle[0], references - idle[1]))
        all_blocks, all_references = zip(*seen, strict=True)
        if min(all_blocks) <= 0 and min(all_references) <= 0 <= max(all_references):
            return
    raise AssertionError(f"{label} leaks; (blocks, references) in each round: {seen}")
