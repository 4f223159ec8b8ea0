"""Molecules and spatial indexes, whose own reducers leave out what they hold."""

import sys
from typing import Any

from farpickle._recipes.rows import export


def _with_properties(molecule: Any) -> list[bytes]:
    options = sys.modules["rdkit.Chem"].PropertyPickleOptions
    return [molecule.ToBinary(options.AllProps | options.CoordsAsDouble)]


def _entries(index: Any) -> list[tuple[Any, ...]]:
    found = index.intersection(index.bounds, objects=True) if len(index) else ()
    return [
        ("insert", each.id, each.bbox if index.interleaved else each.bounds, each.object) for each in found
    ]


ROWS = [
    export(
        "rdkit.Chem.Mol", _with_properties, trial=False, note="with its properties, and those of its atoms"
    ),
    export(
        "rtree.index.Index",
        options=lambda index: {"properties": index.properties, "interleaved": index.interleaved},
        only_if=lambda index: index.properties.storage == 0,
        then=_entries,
        ignores=("handle", "properties", "interleaved", "_exception"),
        trial=False,
        note="one in memory brings its entries",
    ),
]
