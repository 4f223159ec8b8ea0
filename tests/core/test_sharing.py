"""Sharing survives where an object with a single reference is still reached twice."""

import io
import pickle

import pytest

import farpickle
from tests.support import every_protocol, round_trip


class Plain:
    pass


class Box:
    def __init__(self, item):
        self.item = item

    def __reduce__(self):
        return Box, (self.item,)


class FirstOf:
    """Reaches the first item of a list without holding a reference to that item."""

    def __init__(self, items):
        self.items = items

    def __reduce__(self):
        return Box, (self.items[0],)


class Named:
    def __init__(self, name):
        self.name = name

    def __hash__(self):
        return hash(self.name)

    def __eq__(self, other):
        return self.name == other.name


class Proxy:
    def __init__(self, target):
        self.target = target

    def __getattr__(self, name):
        return getattr(self.target, name)


@every_protocol
def test_tuple_reached_through_its_own_item(protocol):
    original = ([], [])
    original[0].append(original)
    copy = round_trip(original, protocol)
    assert copy[0][0] is copy
    assert copy[1] == []


@every_protocol
def test_reducer_arguments_that_lead_back_to_their_object(protocol):
    original = Box([])
    original.item.append(original)
    copy = round_trip(original, protocol)
    assert copy.item[0] is copy


@pytest.mark.parametrize("protocol", [4, 5])
def test_frozenset_reached_through_its_own_member(protocol):
    original = frozenset([Plain()])
    next(iter(original)).home = original
    copy = round_trip(original, protocol)
    assert next(iter(copy)).home is copy


@every_protocol
def test_values_of_a_dict_that_instances_share(protocol):
    first, second = Plain(), Plain()
    first.__dict__ = second.__dict__ = {"items": []}
    first, second = round_trip([first, second], protocol)
    assert first.items is second.items


@every_protocol
def test_value_reached_through_an_instance_and_through_its_dict(protocol):
    original = Plain()
    original.items = []
    copy, attributes = round_trip([original, vars(original)], protocol)
    assert copy.items is attributes["items"]


@every_protocol
def test_item_that_a_reducer_fetches_after_it_was_written(protocol):
    items = [[1]]
    items, box = round_trip([items, FirstOf(items)], protocol)
    assert box.item is items[0]


def test_item_written_by_an_earlier_dump_of_the_same_pickler():
    items, file = [[1]], io.BytesIO()
    pickler = farpickle.Pickler(file)
    pickler.dump(items)
    pickler.dump(items[0])
    unpickler = farpickle.Unpickler(io.BytesIO(file.getvalue()))
    assert unpickler.load()[0] is unpickler.load()


def test_item_that_the_file_links_again_while_it_is_written_to():
    items = [[1], bytes(1_000_000), [None]]

    class Meddler(io.BytesIO):
        def write(self, data):
            items[2][0] = items[0]
            return super().write(data)

    file = Meddler()
    farpickle.dump(items, file)
    copy = farpickle.loads(file.getvalue())
    assert copy[2][0] is copy[0]


def test_temporary_objects_at_one_address_stay_distinct():
    class Fresh:
        def __init__(self, number):
            self.number = number

        def __reduce__(self):
            return list, ([[self.number]],)

    assert round_trip([Fresh(i) for i in range(1000)]) == [[[i]] for i in range(1000)]


@pytest.mark.parametrize("container", [set, dict.fromkeys], ids=["set", "dict"])
def test_cycle_through_keys_whose_hash_needs_their_state(container):
    first, second = Named("first"), Named("second")
    first.peers, second.peers = container([second]), container([first])
    copy = pickle.loads(farpickle.dumps(first))
    (peer,) = copy.peers
    assert peer.name == "second"
    assert copy in peer.peers
    assert next(iter(peer.peers)) is copy


def test_state_is_set_without_asking_an_empty_proxy():
    assert pickle.loads(farpickle.dumps(Proxy("text"))).upper() == "TEXT"


@pytest.mark.parametrize("container", ["[*items]", "dict(enumerate(items))", "set(items)"])
def test_container_emptied_by_a_reducer_does_not_crash(processes, container):
    processes.run(f"""
        import farpickle
        calls = []
        class Vandal:
            def __reduce__(self):
                calls.append(None)
                victim.clear()
                return tuple, ([str(i) * 50 for i in range(100)],)
        for protocol in range(6):
            items = [Vandal() for _ in range(50)]
            victim = {container}
            del items
            try:
                data = farpickle.dumps(victim, protocol)
            except RuntimeError:
                continue
            assert type(farpickle.loads(data)) is type(victim)
        assert len(calls) >= 6
        """)
