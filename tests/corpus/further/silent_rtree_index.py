"""An R-tree held in memory, whose own reducer leaves every entry behind.

Reported in https://github.com/Toblerity/rtree/issues/87
"""

from rtree import index

NEEDS = ["rtree"]


def build(tmp):
    tree = index.Index()
    for i in range(20):
        tree.insert(i, (i, i, i + 0.5, i + 0.5), obj=f"tile{i}")
    return tree


def check(obj):
    assert sorted(obj.intersection((3, 3, 5.2, 5.2))) == [3, 4, 5]
    assert list(obj.nearest((11.2, 11.2), 1, objects="raw")) == ["tile11"]
