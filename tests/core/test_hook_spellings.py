"""Whatever path an instance takes, it arrives as it does with pickle, and its hooks see the same."""

import pickle
import random

import pytest

import farpickle
from tests.core import hooked_classes
from tests.support import every_protocol

CLASSES_PER_PROTOCOL = 1500


def look_at(obj):
    base = getattr(type(obj), "origin", type(obj))
    value = None if base.__repr__ is object.__repr__ else base.__repr__(obj)
    attributes = {name: value for name, value in getattr(obj, "__dict__", {}).items() if not callable(value)}
    return type(obj), value, attributes, getattr(obj, "size", None)


def carried(instance, protocol, writer, reader):
    data = writer.dumps([instance, instance], protocol)
    hooked_classes.seen.clear()
    first, second = reader.loads(data)
    return list(hooked_classes.seen), first is second, look_at(first)


@every_protocol
def test_generated_classes_arrive_as_with_pickle(protocol):
    generator, compared = random.Random(protocol), 0
    for _ in range(CLASSES_PER_PROTOCOL):
        instance, description = hooked_classes.generate(generator)
        try:
            expected = carried(instance, protocol, pickle, pickle)
        except (pickle.PickleError, TypeError, AttributeError, KeyError, ValueError):
            continue
        compared += 1
        for writer, reader in ((farpickle, farpickle), (farpickle, pickle), (pickle, farpickle)):
            outcome = carried(instance, protocol, writer, reader)
            wanted = expected
            if writer is farpickle and expected[2][3] is None and outcome[2][3] is not None:
                # What an inherited native reducer drops is carried, and set after all else.
                later = [call for call in outcome[0][len(expected[0]) :] if call[0] == "__setattr__"]
                wanted = expected[0] + later, expected[1], look_at(instance)
            assert outcome == wanted, f"{description}, from {writer.__name__} to {reader.__name__}"
    assert compared > CLASSES_PER_PROTOCOL // 3


class Team:
    def __setstate__(self, state):
        vars(self).update(state, counted=len(state["members"]))


class Member:
    pass


@pytest.mark.parametrize("container", [set, frozenset, dict.fromkeys])
@every_protocol
def test_setstate_sees_all_members_of_a_cycle(protocol, container):
    team, members = Team(), [Member() for _ in range(3)]
    team.members = container(members)
    for member in members:
        member.team = team
    assert farpickle.loads(farpickle.dumps(team, protocol)).counted == 3
