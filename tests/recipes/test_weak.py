"""Weak references and weak containers."""

import gc
import json
import weakref

import pytest

import farpickle
from tests.support import every_protocol, round_trip

pytestmark = pytest.mark.filterwarnings("error::farpickle.CopyWarning")


class Node:
    def itself(self):
        return self


class Named(Node):
    def __init__(self, name):
        self.name = name

    def __hash__(self):
        return hash(self.name)


class Cache(weakref.WeakValueDictionary):
    def __init__(self, label):
        super().__init__()
        self.label = label


SINGLETON = Node()
WEAKLY = {
    "ref": (weakref.ref, lambda ref: ref()),
    "keyed": (lambda node: weakref.KeyedRef(node, None, "key"), lambda ref: ref.key and ref()),
    "method": (lambda node: weakref.WeakMethod(node.itself), lambda ref: ref() and ref()()),
    "set": (lambda node: weakref.WeakSet([node]), lambda nodes: next(iter(nodes), None)),
    "keys": (lambda node: weakref.WeakKeyDictionary({node: 1}), lambda nodes: next(iter(nodes), None)),
    "values": (lambda node: weakref.WeakValueDictionary(a=node), lambda nodes: nodes.get("a")),
}
every_kind = pytest.mark.parametrize(("weaken", "follow"), WEAKLY.values(), ids=WEAKLY)


@every_protocol
@every_kind
def test_held_target_is_the_copy_and_can_die(weaken, follow, protocol):
    node = Node()
    weak, holder = round_trip([weaken(node), [node]], protocol)
    assert follow(weak) is holder[0]
    holder.clear()
    gc.collect()
    assert follow(weak) is None


@every_kind
def test_cycle_through_a_parent_that_is_hashed_by_its_state(weaken, follow):
    parent = Node.__new__(Named)
    parent.name, parent.child = "parent", Node()
    parent.child.parent = weaken(parent)
    copy = round_trip(parent)
    assert follow(copy.child.parent) is copy


@every_kind
def test_target_that_nothing_sent_holds_is_refused(weaken, follow):
    node = Node()
    with pytest.raises(farpickle.UnpicklableError, match="Nothing else"):
        farpickle.dumps(weaken(node))


class Forgetful:
    def __getstate__(self):
        return {"weak": self.weak}


@every_kind
def test_target_that_only_a_dropped_attribute_holds_is_refused(weaken, follow):
    forgetful, plain = Forgetful(), Node()
    forgetful.strong = plain.strong = Node()
    forgetful.weak = plain.weak = weaken(plain.strong)
    for holder, omit in ((forgetful, ()), (plain, ["obj.strong"])):
        with pytest.raises(farpickle.UnpicklableError, match=r"obj\.weak"):
            farpickle.dumps(holder, omit=omit)


def test_reference_in_a_class_finds_its_target_elsewhere_in_a_checkpoint(processes):
    script = """
        import farpickle, weakref
        class Run:
            pass
        run = Run()
        Run.current = weakref.ref(run)
        farpickle.save(run, "run.pkl")
        copy = farpickle.load("run.pkl", code="saved")
        assert copy.current() is copy is not run
        """
    processes.run(script)


@every_kind
def test_variable_of_a_module_is_the_receivers_own(weaken, follow):
    assert follow(round_trip(weaken(SINGLETON))) is SINGLETON


def test_importable_targets_go_by_name():
    targets = [json, json.dumps, Node]
    assert [ref() for ref in round_trip([weakref.ref(target) for target in targets])] == targets
    assert round_trip(weakref.proxy(Node))().itself()


def test_proxies_follow_the_copy_or_arrive_dead():
    node = Node()
    proxy, copy, dead = round_trip([weakref.proxy(node), node, weakref.proxy(Node())])
    assert proxy.itself() is copy
    with pytest.raises(ReferenceError):
        dead.itself()
    with pytest.raises(farpickle.UnpicklableError, match="Nothing else"):
        farpickle.dumps(weakref.proxy(node))


def test_subclass_keeps_its_attributes():
    cache, node = Cache("entities"), Node()
    cache["a"] = node
    cache, node = round_trip((cache, node))
    assert (type(cache), cache.label, cache["a"]) == (Cache, "entities", node)


def test_weak_set_loads_without_farpickle(processes):
    data = processes.dump("import weakref, json; e = json.JSONEncoder(); obj = weakref.WeakSet([e]), e")
    processes.load_without_farpickle(data, "assert list(obj[0]) == [obj[1]]")
