"""The same object gives the same bytes."""

from hypothesis import given
from hypothesis import strategies as st

import farpickle
from tests.core.graphs import Plain, blueprints, build
from tests.support import every_protocol, run_as_cell


@every_protocol
@given(data=st.data())
def test_reference_counts_do_not_change_the_bytes(protocol, data):
    nodes = build(data.draw(blueprints(protocol)))
    root = nodes[-1]
    with_every_node_held = farpickle.dumps(root, protocol)
    nodes.clear()
    assert farpickle.dumps(root, protocol) == with_every_node_held


def test_references_to_constants_do_not_change_the_bytes_of_a_function():
    source = "def f(x): return x in (1.5, 'two words', b'three', (4.5, 5.5))"
    first, second = run_as_cell(source)["f"], run_as_cell(source)["f"]
    held = list(second.__code__.co_consts[-1])
    assert len(held) == 4
    assert farpickle.dumps(first) == farpickle.dumps(second)


def test_running_a_function_does_not_change_its_bytes():
    source = "def f(n): return sum(i * 2 for i in range(n))"
    cold, hot = run_as_cell(source)["f"], run_as_cell(source)["f"]
    for _ in range(1000):  # enough for the interpreter to specialize the bytecode
        hot(10)
    assert farpickle.dumps(hot) == farpickle.dumps(cold)


def test_a_class_gives_the_same_bytes_twice_in_one_process():
    model = run_as_cell("class Model:\n    def size(self): return 1")["Model"]()
    assert farpickle.dumps(model) == farpickle.dumps(model)


def test_processes_with_different_hash_seeds_write_the_same_bytes(processes):
    source = """
        import farpickle
        ALPHA, BETA, GAMMA, DELTA = 1, 2, 3, 4
        def make(scale):
            return lambda: (ALPHA + BETA + GAMMA + DELTA) * scale
        print(farpickle.dumps([make(2), {"a": [1.5, "b"], "c": (b"d",)}]).hex())
        """
    outputs = {processes.run(source, env={"PYTHONHASHSEED": seed}) for seed in "123"}
    assert len(outputs) == 1


class LeavesGarbage:
    def __getstate__(self):
        state = {"rows": [1]}
        cycle = [state]
        cycle.append(cycle)
        return state


def test_collections_during_the_walk_do_not_change_the_bytes():
    value = [LeavesGarbage() for _ in range(2000)]
    assert len({farpickle.dumps(value) for _ in range(5)}) == 1


class Named:
    def __hash__(self):
        return hash(self.name)


def test_asking_for_a_dict_does_not_change_the_bytes_of_a_hashed_cycle():
    for count in range(12, 24):
        owner = Named()
        owner.name, owner.parts = "a", [Plain() for _ in range(count)]
        for part in owner.parts:
            part.size = 1
        owner.members = frozenset([owner])
        before = farpickle.dumps(owner)
        assert all(map(vars, owner.parts))
        assert farpickle.dumps(owner) == before
