"""Cycles through keys whose hash needs their state: pickle writes them, but cannot read them."""

import collections
import dataclasses
import pickle
import uuid

import pytest

import farpickle
from tests.support import every_protocol


class Keyed:
    __slots__ = ()

    def __hash__(self):
        return hash(self.key)

    def __eq__(self, other):
        return isinstance(other, Keyed) and self.key == other.key


class Plain(Keyed):
    pass


class Slotted(Keyed):
    __slots__ = ("key", "peers")

    def __getstate__(self):  # protocols 0 and 1 demand one
        return None, {"key": self.key, "peers": self.peers}


class Restored(Keyed):
    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "cache"}

    def __setstate__(self, state):
        vars(self).update(state, count=len(state["peers"]))


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    key: object
    peers: object = dataclasses.field(default=None, compare=False)


@dataclasses.dataclass(frozen=True)
class Edge:
    start: object
    end: object


class Members(set):
    pass


CONTAINERS = {
    "set": set,
    "frozenset": frozenset,
    "subclass": Members,
    "dict": dict.fromkeys,
    "ordered": collections.OrderedDict.fromkeys,
    "default": lambda keys: collections.defaultdict(int, dict.fromkeys(keys, 1)),
    "counter": collections.Counter,
}


def clique(cls, keys, peers_of):
    nodes = [object.__new__(cls) for _ in keys]
    for node, key in zip(nodes, keys, strict=True):
        object.__setattr__(node, "key", key)
    for node in nodes:
        object.__setattr__(node, "peers", peers_of(node, nodes))
    return nodes


@every_protocol
@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("cls", [Plain, Slotted, Restored, Frozen])
def test_every_node_finds_every_peer(cls, container, protocol):
    keys = ["a", (1, "b"), uuid.UUID(int=3)]
    nodes = clique(cls, keys, lambda node, nodes: CONTAINERS[container](nodes))
    first = pickle.loads(farpickle.dumps(nodes[0], protocol))
    assert {peer.key for peer in first.peers} == set(keys)
    for peer in first.peers:
        assert type(peer.peers) is type(nodes[0].peers)
        assert all(other in peer.peers for other in first.peers)
        assert set(map(id, peer.peers)) == set(map(id, first.peers))
        assert getattr(peer, "count", 3) == 3
        if isinstance(peer.peers, dict):
            assert [other.key for other in peer.peers] == keys


@every_protocol
@pytest.mark.parametrize("container", ["set", "frozenset", "dict"])
@pytest.mark.parametrize("pair", [Edge, lambda *ends: ends], ids=["dataclass", "tuple"])
def test_key_that_holds_unbuilt_nodes(pair, container, protocol):
    nodes = clique(Plain, "abc", lambda node, nodes: CONTAINERS[container](pair(node, n) for n in nodes))
    copies = pickle.loads(farpickle.dumps(nodes, protocol))
    assert all(pair(node, other) in node.peers for node in copies for other in copies)


def test_attribute_that_getstate_drops_is_not_sent_early():
    nodes = clique(Restored, "ab", lambda node, nodes: frozenset(nodes))
    nodes[0].cache = "stale"
    assert not hasattr(pickle.loads(farpickle.dumps(nodes[0])), "cache")


def test_long_ring_of_sets():
    nodes = clique(Plain, range(50_000), lambda node, nodes: {nodes[node.key - 1], nodes[0]})
    copies = farpickle.loads(farpickle.dumps(nodes))
    assert all(node.peers == {copies[node.key - 1], copies[0]} for node in copies)


def test_culprit_in_a_container_that_was_put_off_has_its_path():
    first, second = clique(Plain, "ab", lambda node, nodes: dict.fromkeys(nodes))
    first.peers[second] = culprit = (i for i in [1])
    with pytest.raises(farpickle.UnpicklableError) as caught:
        farpickle.dumps(first)
    assert eval(caught.value.problems[0].path, {"obj": first}) is culprit
