"""Objects for the tests in which something else happens during a walk."""


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)


class Empty:
    pass


class Slots:
    __slots__ = ("first", "second")


class Meddler:
    """Calls `action` while it is written, and arrives as 0."""

    def __init__(self, action):
        self.action = action

    def __reduce__(self):
        self.action()
        return int, ()


def graph(number):
    shared = [number, str(number)]
    return [Plain(index=i, shared=shared, own={"key": (i, [i / 2])}) for i in range(50)]


def check_graph(nodes, number):
    assert [vars(node) for node in nodes] == [vars(node) for node in graph(number)]
    assert all(node.shared is nodes[0].shared for node in nodes)
