"""Random object graphs with sharing and cycles, and a comparison that sees both."""

import collections
import enum

from hypothesis import strategies as st


class Plain:
    pass


class Slotted:
    __slots__ = ("field0", "field1", "field2", "field3")


class ListWithName(list):
    pass


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


Pair = collections.namedtuple("Pair", "left right")

SEQUENCES = (list, ListWithName, collections.deque)
MAPPINGS = (dict, collections.OrderedDict)
INSTANCES = (Plain, Slotted)
MUTABLE = (*SEQUENCES, *MAPPINGS, *INSTANCES, set, bytearray)

# Each sits where one integer opcode ends and the next begins.
edges = st.builds(
    lambda bits, sign, step: sign * 2**bits + step,
    st.sampled_from([0, 7, 8, 15, 16, 30, 31, 32, 63, 64, 2039, 2040]),
    st.sampled_from([1, -1]),
    st.integers(-1, 1),
)
texts = st.text(st.characters(), max_size=8) | st.text("a\\\n\r\0\x1a'é€", max_size=300)
keys = st.none() | st.booleans() | st.integers() | edges | texts | st.binary(max_size=300)
leaves = st.one_of(
    keys,
    st.floats(),
    st.complex_numbers(allow_nan=False),
    st.binary(max_size=8).map(bytearray),
    st.sets(st.integers(), max_size=4),
    st.frozensets(texts, max_size=4),
    st.sampled_from([*Colour, Plain, len, Ellipsis, NotImplemented, range(2, 9, 3)]),
)


def blueprints(protocol):
    """Arguments for build()."""
    kinds = [list, dict, tuple, Pair, Plain, collections.OrderedDict, collections.deque]
    if protocol >= 2:  # below that, pickle has no slots and no cycles through a list subclass
        kinds += [Slotted, ListWithName]
    links = st.lists(st.tuples(keys, st.integers(0, 100)), max_size=4)
    containers = st.lists(st.tuples(st.sampled_from(kinds), links), min_size=1, max_size=12)
    return st.tuples(st.lists(leaves, min_size=1, max_size=8), containers)


def unshared(leaf):
    """An equal leaf that the blueprint holds no reference to."""
    if isinstance(leaf, str | bytes | bytearray):
        return leaf[:1] + leaf[1:]
    return type(leaf)(list(leaf)) if isinstance(leaf, set | frozenset) else leaf


def build(blueprint):
    """Every node of the graph; the last one is its root."""
    values, containers = blueprint
    nodes = [unshared(value) for value in values]
    for kind, links in containers:
        earlier = [nodes[index % len(nodes)] for _, index in links]
        if kind is Pair:
            nodes.append(Pair(*[*earlier, None, None][:2]))
        else:
            nodes.append(tuple(earlier) if kind is tuple else kind())
    # Mutable nodes are filled last, so that they can point at themselves and at tuples that hold them.
    for node, (kind, links) in zip(nodes[len(values) :], containers, strict=True):
        for position, (key, index) in enumerate(links):
            target = nodes[-1 - index % len(nodes)]
            if kind in SEQUENCES:
                node.append(target)
            elif kind in MAPPINGS:
                node[key] = target
            elif kind in INSTANCES:
                setattr(node, f"field{position}", target)
    return nodes


def children(node):
    if isinstance(node, (*SEQUENCES, tuple)):
        return list(node)
    if isinstance(node, MAPPINGS):
        return [part for item in node.items() for part in item]
    if isinstance(node, INSTANCES):
        return [getattr(node, name, AttributeError) for name in Slotted.__slots__]
    return None


def assert_same_graph(original, copy):
    """Same types and values; what was shared is shared, and mutable nodes have not merged."""
    copies, originals, alive = {}, {}, []
    todo = [(original, copy)]
    while todo:
        old, new = todo.pop()
        alive.append((old, new))
        assert type(new) is type(old)
        if isinstance(old, MUTABLE):
            assert originals.setdefault(id(new), old) is old
        if isinstance(old, (*MUTABLE, tuple, frozenset)) or (isinstance(old, str | bytes) and len(old) > 1):
            if id(old) in copies:
                assert copies[id(old)] is new
                continue
            copies[id(old)] = new
        if (parts := children(old)) is not None:
            todo += zip(parts, children(new), strict=True)
        elif isinstance(old, float):
            assert repr(new) == repr(old)  # tells -0.0 from 0.0, and lets NaN equal NaN
        else:
            assert new == old
