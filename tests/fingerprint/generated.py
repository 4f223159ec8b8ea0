"""Seeded graphs with cycles, sharing, and sets of objects that cannot be ordered."""

import random


class Node:
    pass


class Slots:
    __slots__ = ("a", "b")


LEAVES = [0, 1, 1.0, True, None, "", "a", b"a", "é" * 300, 2**70, -0.0]


def graph(seed, changed=None):
    """The root, and how many leaves it has. Leaf number `changed` gets a value that no other has."""
    rng, count = random.Random(seed), 0
    few = LEAVES[: rng.choice([1, 2, len(LEAVES)])]  # few values make many objects alike

    def leaf():
        nonlocal count
        value, count = rng.choice(few), count + 1
        return "changed" if count - 1 == changed else value

    nodes = [rng.choice([Node, Node, Slots, list, dict, set])() for _ in range(rng.randint(1, 14))]
    hashable = [node for node in nodes if isinstance(node, Node | Slots)]

    def part():
        kind = rng.random()
        if kind < 0.15 and hashable:
            return frozenset(rng.choices(hashable, k=3))
        return (leaf(), rng.choice(nodes)) if kind < 0.3 else rng.choice(nodes) if kind < 0.7 else leaf()

    for node in nodes:
        for name in "ab"[: rng.randint(0, 2)]:
            if isinstance(node, set):
                node.add((name, leaf()))
                node.update(rng.choices(hashable, k=3) if hashable else ())
            elif isinstance(node, list):
                node.append(part())
            elif isinstance(node, dict):
                node[name] = part()
            else:
                setattr(node, name, part())
    return [
        set(hashable),
        [node for node in nodes if not isinstance(node, Node | Slots) or rng.random() < 0.3],
    ], count
